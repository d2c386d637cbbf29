package serve

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A silent connection may have a request on its way, which gets no answer if it is closed. So it loses
// its place only after longIdle or, when no other place has come free for a while, after shortIdle.
const (
	longIdle  = 10 * time.Second
	shortIdle = time.Second
	aWhile    = 250 * time.Millisecond
)

// connections is a listener that bounds those which are open, since each holds a goroutine and buffers.
// Further ones wait in the system's backlog. Unlike netutil.LimitListener, it makes room for them:
// otherwise a few clients' pools could lock out all others, and the health probe with them.
type connections struct {
	net.Listener
	places  chan struct{}
	closed  chan struct{}
	closing sync.Once
	crowded atomic.Bool // a connection waits for a place

	mutex     sync.Mutex
	idleSince map[net.Conn]time.Time
}

func limitConnections(listener net.Listener, most int) *connections {
	return &connections{Listener: listener, places: make(chan struct{}, most), closed: make(chan struct{}), idleSince: map[net.Conn]time.Time{}}
}

func (c *connections) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	if err != nil {
		return nil, err
	}
	defer c.crowded.Store(false)
	for idle := longIdle; ; idle = shortIdle {
		if len(c.places) == cap(c.places) {
			c.crowded.Store(true)
			c.endLongestIdle(idle)
		}
		select {
		case c.places <- struct{}{}:
			return conn, nil
		case <-c.closed:
			_ = conn.Close()
			return nil, net.ErrClosed
		case <-time.After(aWhile):
		}
	}
}

func (c *connections) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Listener.Close()
}

func (c *connections) endLongestIdle(atLeast time.Duration) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var longest net.Conn
	earliest := time.Now().Add(-atLeast)
	for conn, since := range c.idleSince {
		if since.Before(earliest) {
			longest, earliest = conn, since
		}
	}
	if longest != nil {
		_ = longest.SetReadDeadline(earliest) // its own goroutine then closes it, which under TLS may block
	}
}

// track is an [http.Server]'s ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if state == http.StateNew || state == http.StateIdle {
		c.idleSince[conn] = time.Now()
		return
	}
	if delete(c.idleSince, conn); state == http.StateClosed {
		<-c.places
	}
}

func (c *connections) count() float64 { return float64(len(c.places)) }
