# What lbsim-controller is known to fail, for --known-failures. This list may only shrink.
[]
