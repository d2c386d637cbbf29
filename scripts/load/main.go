// Command load sends a file's lines to a server as notes, and reports its rate and latencies.
//
//	go run ./scripts/load -clients 64 -for 20s http://127.0.0.1:8080/predict notes.txt
//
// Each client has a connection, and sends its next note when it has an answer. With -rate, they send no
// faster than that together; more clients than the server's queue then overload it. The report says what
// rate they reached. It is in Go because a client in Python cannot keep a GPU's server busy.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// trial gathers the answers that arrive between from and until.
type trial struct {
	url          string
	client       http.Client
	bodies       [][]byte
	sent, served atomic.Int64 // in all
	from, until  time.Time

	mutex     sync.Mutex
	statuses  map[string]int // or why there was none
	latencies []time.Duration
}

func main() {
	clients := flag.Int("clients", 64, "clients that each wait for an answer")
	rate := flag.Float64("rate", 0, "the most requests a second (default: no limit)")
	length := flag.Duration("for", 20*time.Second, "how long to measure")
	warmUp := flag.Duration("warm", 3*time.Second, "how long to send before that")
	pid := flag.Int("pid", 0, "the server's process, to report its processor time on Linux")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: load [flags] URL NOTES.txt")
	}
	notes, err := os.ReadFile(flag.Arg(1))
	if err != nil {
		log.Fatal(err)
	}
	t := &trial{url: flag.Arg(0), statuses: map[string]int{}, client: http.Client{Transport: &http.Transport{MaxConnsPerHost: *clients, MaxIdleConnsPerHost: *clients}}}
	for line := range strings.Lines(string(notes)) {
		body, _ := json.Marshal(map[string]string{"text": strings.TrimSpace(line)})
		t.bodies = append(t.bodies, body)
	}
	began, usedBefore := time.Now(), processorTime(*pid)
	t.from, t.until = began.Add(*warmUp), began.Add(*warmUp+*length)
	var running sync.WaitGroup
	for range *clients {
		running.Go(func() {
			for time.Now().Before(t.until) {
				number := t.sent.Add(1)
				if *rate > 0 {
					due := began.Add(time.Duration(float64(number) / *rate * float64(time.Second)))
					if due.After(t.until) {
						return
					}
					time.Sleep(time.Until(due))
				}
				t.send(t.bodies[int(number)%len(t.bodies)])
			}
		})
	}
	running.Wait()
	if len(t.latencies) == 0 {
		log.Fatalf("no request succeeded: the statuses were %v", t.statuses)
	}
	slices.Sort(t.latencies)
	percentile := func(p int) float64 { return t.latencies[len(t.latencies)*p/100].Seconds() * 1000 }
	fmt.Printf("%.1f notes/s, p50 %.1f ms, p99 %.1f ms, statuses %v", float64(len(t.latencies))/length.Seconds(), percentile(50), percentile(99), t.statuses)
	if *rate > 0 {
		requests := 0
		for _, count := range t.statuses {
			requests += count
		}
		fmt.Printf(", %.0f requests/s of the %.0f intended", float64(requests)/length.Seconds(), *rate)
	}
	if *pid > 0 {
		fmt.Printf(", %.2f ms of processor a note", (processorTime(*pid)-usedBefore).Seconds()*1000/float64(t.served.Load()))
	}
	fmt.Println()
}

func processorTime(pid int) time.Duration {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var user, system time.Duration
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 12 {
		_, _ = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	}
	return (user + system) * 10 * time.Millisecond
}

func (t *trial) send(body []byte) {
	began := time.Now()
	status := t.post(body)
	if status == "200" {
		t.served.Add(1)
	}
	if now := time.Now(); now.After(t.from) && now.Before(t.until) {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		if t.statuses[status]++; status == "200" {
			t.latencies = append(t.latencies, now.Sub(began))
		}
	}
}

// post returns the status, or the last words of an error, which name no port.
func (t *trial) post(body []byte) string {
	response, err := t.client.Post(t.url, "application/json", bytes.NewReader(body))
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	if err != nil {
		return strings.TrimSpace(err.Error()[strings.LastIndexByte(err.Error(), ':')+1:])
	}
	return strconv.Itoa(response.StatusCode)
}
