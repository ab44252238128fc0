module lbsim/tests/sdk

go 1.24

require (
	github.com/cloudscale-ch/cloudscale-go-sdk/v4 v4.0.0
	github.com/equinix/equinix-sdk-go v0.41.0
)
