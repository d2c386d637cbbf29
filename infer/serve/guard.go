package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// refusal is an answer other than a result. Its message quotes nothing from the request.
type refusal struct {
	status  int
	message string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// checkSender keeps other sites' pages out. One that has pointed its own name at this machine still
// sends that name as Host, and one that has not sends its Origin.
func (s *Server) checkSender(r *http.Request) *refusal {
	host := (&url.URL{Host: r.Host}).Hostname()
	own, _, _ := net.SplitHostPort(s.options.Address)
	_, notNumeric := netip.ParseAddr(host)
	named := func(name string) bool { return name != "" && strings.EqualFold(name, host) }
	if !isLoopback(host) && (s.loopback || notNumeric != nil) && !named(own) && !slices.ContainsFunc(s.options.Hosts, named) {
		return refuse(http.StatusForbidden, "the server does not answer to that host name: start it with --allow-host NAME")
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if from, err := url.Parse(origin); err != nil || !strings.EqualFold(from.Host, r.Host) {
			return refuse(http.StatusForbidden, "the server takes no requests from other sites' pages")
		}
	}
	return nil
}

func (s *Server) checkKey(given string) *refusal {
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(s.options.Key))
	if s.options.Key != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return refuse(http.StatusUnauthorized, "the key is missing or wrong")
	}
	return nil
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// The bodies of all requests together may be as large as this many of the largest.
const largestBodies = 16

// admission bounds the requests that are in memory. It is asked before a body is read.
type admission struct {
	mutex           sync.Mutex
	requests, bytes int
}

func (a *admission) enter(bytes int, limits Options) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.requests >= limits.Queue || a.bytes+bytes > largestBodies*limits.Body {
		return false
	}
	a.requests, a.bytes = a.requests+1, a.bytes+bytes
	return true
}

func (a *admission) release(requests, bytes int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.requests, a.bytes = a.requests-requests, a.bytes-bytes
}

func (a *admission) count() float64 {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return float64(a.requests)
}
