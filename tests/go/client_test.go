// Package sdk drives `lbsim fakecloud` with the official cloudscale.ch SDK.
package sdk

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/cloudscale-ch/cloudscale-go-sdk/v4"
)

// newClient resets the fake and returns a client for it. The SDK defaults to the real API, so a test
// does not start unless the URL is on loopback.
func newClient(t *testing.T) *cloudscale.Client {
	t.Helper()
	base, err := url.Parse(os.Getenv("CLOUDSCALE_API_URL"))
	if err != nil || !net.ParseIP(base.Hostname()).IsLoopback() {
		t.Fatal("CLOUDSCALE_API_URL is not on loopback: start `lbsim fakecloud` and source its env file")
	}
	direct := &http.Client{Transport: &http.Transport{}, Timeout: 30 * time.Second}
	reply, err := direct.Post("http://"+base.Host+"/_lbsim/reset", "", nil)
	check(t, err)
	check(t, reply.Body.Close())
	equal(t, reply.StatusCode, http.StatusNoContent)

	client := cloudscale.NewClient(direct)
	client.BaseURL = base
	client.AuthToken = os.Getenv("CLOUDSCALE_API_TOKEN")
	return client
}

// must turns an error into a panic, which fails the test and shows the calling line.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

// status is the HTTP status that the SDK found in an error, or 0.
func status(err error) int {
	var response *cloudscale.ErrorResponse
	if errors.As(err, &response) {
		return response.StatusCode
	}
	return 0
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func runningBalancer(t *testing.T, client *cloudscale.Client) *cloudscale.LoadBalancer {
	t.Helper()
	request := cloudscale.LoadBalancerRequest{Name: "web", Flavor: "lb-standard"}
	request.Zone = "rma1"
	balancer := must(client.LoadBalancers.Create(t.Context(), &request))
	equal(t, balancer.Status, "changing")
	awaitStatus(t, client, balancer, "running")
	balancer.Status = "running"
	return balancer
}

func awaitStatus(t *testing.T, client *cloudscale.Client, balancer *cloudscale.LoadBalancer, want string) {
	t.Helper()
	eventually(t, "the load balancer is "+want, func() bool {
		return must(client.LoadBalancers.Get(t.Context(), balancer.UUID)).Status == want
	})
}
