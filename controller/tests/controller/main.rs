mod cloudscale_api;
mod equinix_api;
mod loopback;
mod paperlb;
mod process;
mod transport;
