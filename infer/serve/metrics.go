package serve

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics have only labels whose values the server chose.
type metrics struct {
	requests, records    *prometheus.CounterVec
	seconds, batchTokens *prometheus.HistogramVec
	page                 http.Handler
}

func newMetrics(admitted, connections func() float64) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "medley_queue_requests", Help: "Requests that are waiting or running."}, admitted)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "medley_connections", Help: "Connections that are open."}, connections)
	return &metrics{
		requests: add.NewCounterVec(prometheus.CounterOpts{Name: "medley_requests_total", Help: "Requests that were answered."}, []string{"route", "status"}),
		records:  add.NewCounterVec(prometheus.CounterOpts{Name: "medley_records_total", Help: "Records that a model took."}, []string{"model", "outcome"}),
		seconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "medley_request_seconds", Help: "Time to answer a request that succeeded.", Buckets: prometheus.ExponentialBuckets(0.001, 2, 17),
		}, []string{"route"}),
		batchTokens: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "medley_batch_tokens", Help: "Estimated tokens in a batch.", Buckets: prometheus.ExponentialBuckets(16, 2, 13),
		}, []string{"model"}),
		page: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
	}
}

func (m *metrics) countRecords(model string, results []Result) {
	rejected := 0
	for _, result := range results {
		if result.JSON == nil {
			rejected++
		}
	}
	m.records.WithLabelValues(model, "done").Add(float64(len(results) - rejected))
	m.records.WithLabelValues(model, "rejected").Add(float64(rejected))
}

func (m *metrics) serve(w http.ResponseWriter, r *http.Request) *refusal {
	m.page.ServeHTTP(w, r)
	return nil
}
