mod cloudscale_api;
mod equinix_api;
mod loopback;
mod process;
mod transport;
