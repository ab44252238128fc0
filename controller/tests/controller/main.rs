mod cloudscale_api;
mod loopback;
mod process;
mod transport;
