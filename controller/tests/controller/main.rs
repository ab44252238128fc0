mod loopback;
mod process;
mod transport;
