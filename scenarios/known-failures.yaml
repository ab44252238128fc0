# What lbsim-controller is known to fail, for --known-failures. This list may only shrink.

# The model of MetalLB moves the address and, unlike MetalLB, writes no status that would tell the controller.
- scenario: metallb-holder-flips-type-while-another-waits
  check: reachable
  message: is not this Service's node port
  explored: equinix
- scenario: metallb-holder-flips-type-and-port
  check: reachable
  message: the two have no sharing key
  explored: equinix
