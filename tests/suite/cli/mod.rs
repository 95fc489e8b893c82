//! Arguments, the print, JSON and RPC modes, and the scripts that reach the network.
