// Package sdk drives `lbsim fakecloud` with the official SDKs of cloudscale.ch and Equinix.
package sdk

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cloudscale-ch/cloudscale-go-sdk/v4"
)

var direct = &http.Client{Transport: &http.Transport{}, Timeout: 30 * time.Second}

// freshFake resets the fake and returns the URL in this variable. The SDKs default to the real APIs, so a
// test does not start unless the URL is on loopback.
func freshFake(t *testing.T, variable string) *url.URL {
	t.Helper()
	base, err := url.Parse(os.Getenv(variable))
	if err != nil || !net.ParseIP(base.Hostname()).IsLoopback() {
		t.Fatalf("%s is not on loopback: start `lbsim fakecloud` and source its env file", variable)
	}
	equal(t, admin(t, base, http.MethodPost, "reset", ""), http.StatusNoContent)
	return base
}

// admin calls a route under /_lbsim and returns the status.
func admin(t *testing.T, base *url.URL, method, route, body string) int {
	t.Helper()
	request := must(http.NewRequest(method, "http://"+base.Host+"/_lbsim/"+route, strings.NewReader(body)))
	reply := must(direct.Do(request))
	check(t, reply.Body.Close())
	return reply.StatusCode
}

func newClient(t *testing.T) *cloudscale.Client {
	t.Helper()
	client := cloudscale.NewClient(direct)
	client.BaseURL = freshFake(t, "CLOUDSCALE_API_URL")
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
