package sdk

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/equinix/equinix-sdk-go/services/metalv1"
)

// metal is a client of a fake that was started with `--nodes 12 --address-quota 4`.
type metal struct {
	*metalv1.APIClient
	t       *testing.T
	base    *url.URL
	project string
	// The device of node-1.
	device string
}

func newMetal(t *testing.T) metal {
	t.Helper()
	base := freshFake(t, "METAL_API_URL")
	m := metal{APIClient: metalClient(base, os.Getenv("METAL_API_KEY")), t: t, base: base}
	m.project = os.Getenv("METAL_PROJECT_ID")
	m.device = got(m.DevicesApi.FindProjectDevices(t.Context(), m.project).Execute()).Devices[0].GetId()
	return m
}

func metalClient(base *url.URL, key string) *metalv1.APIClient {
	config := metalv1.NewConfiguration()
	config.Servers = metalv1.ServerConfigurations{{URL: base.String()}}
	config.HTTPClient = direct
	config.AddDefaultHeader("X-Auth-Token", key)
	return metalv1.NewAPIClient(config)
}

// got is must, for a call that also returns the raw reply.
func got[T any](value T, _ *http.Response, err error) T {
	return must(value, err)
}

// outcome is how a call ended, whatever it returned.
type outcome struct {
	reply *http.Response
	err   error
}

func of[T any](_ T, reply *http.Response, err error) outcome {
	return outcome{reply, err}
}

func ofEmpty(reply *http.Response, err error) outcome {
	return outcome{reply, err}
}

func (m metal) succeeds(call outcome, status int) {
	m.t.Helper()
	check(m.t, call.err)
	equal(m.t, call.reply.StatusCode, status)
}

// refuses also requires that the SDK could read the text, as upstream's controller looks for it there.
func (m metal) refuses(call outcome, status int, text string) {
	m.t.Helper()
	var refusal *metalv1.GenericOpenAPIError
	if !errors.As(call.err, &refusal) || call.reply.StatusCode != status || !strings.Contains(refusal.Error(), text) {
		m.t.Fatalf("got the error %v, want status %d with %q", call.err, status, text)
	}
}
