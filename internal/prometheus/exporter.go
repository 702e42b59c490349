// Package prometheus gives the binary a `prometheus` metrics exporter, with the
// fields of Redpanda Connect's. The engine serves it on /metrics.
package prometheus

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redpanda-data/benthos/v4/public/service"
)

const (
	fieldHistograms = "use_histogram_timing"
	fieldBuckets    = "histogram_buckets"
	fieldProcess    = "add_process_metrics"
	fieldGo         = "add_go_metrics"
)

func init() {
	spec := service.NewConfigSpec().Stable().
		Summary("Serves metrics for Prometheus to scrape, at `/metrics` on the HTTP server.").
		Fields(
			service.NewBoolField(fieldHistograms).Description("Whether timings are histograms in seconds. If not, they are summaries in nanoseconds.").Default(false),
			service.NewFloatListField(fieldBuckets).Description("The histograms' upper bounds, in seconds and rising. By default, Prometheus' own, from 5 ms to 10 s.").Default([]any{}),
			service.NewBoolField(fieldProcess).Description("Whether to add the process's CPU, memory and open files.").Default(false),
			service.NewBoolField(fieldGo).Description("Whether to add the Go runtime's metrics.").Default(false),
		)
	service.MustRegisterMetricsExporter("prometheus", spec, newExporter)
}

type exporter struct {
	registry   *prometheus.Registry
	log        *service.Logger
	histograms bool
	buckets    []float64
}

func newExporter(parsed *service.ParsedConfig, log *service.Logger) (service.MetricsExporter, error) {
	e := &exporter{registry: prometheus.NewRegistry(), log: log}
	var errs [4]error
	var addProcess, addGo bool
	e.histograms, errs[0] = parsed.FieldBool(fieldHistograms)
	e.buckets, errs[1] = parsed.FieldFloatList(fieldBuckets)
	addProcess, errs[2] = parsed.FieldBool(fieldProcess)
	addGo, errs[3] = parsed.FieldBool(fieldGo)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	for i := 1; i < len(e.buckets); i++ {
		if e.buckets[i] <= e.buckets[i-1] {
			return nil, errors.New(fieldBuckets + ": each bound must be greater than the one before")
		}
	}

	if addProcess {
		e.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	if addGo {
		e.registry.MustRegister(collectors.NewGoCollector())
	}
	return e, nil
}

// HandlerFunc is what the engine mounts on its HTTP server.
func (e *exporter) HandlerFunc() http.HandlerFunc {
	return promhttp.HandlerFor(e.registry, promhttp.HandlerOpts{}).ServeHTTP
}

func (e *exporter) Close(context.Context) error { return nil }

// register returns the vector that already has this name, since many components share one.
func register[V prometheus.Collector](e *exporter, name string, vector V) V {
	err := e.registry.Register(vector)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if existing, sameKind := taken.ExistingCollector.(V); sameKind {
			return existing
		}
	}
	if err != nil {
		e.log.Errorf("Metric %q is not exported: %v", name, err)
	}
	return vector
}

func (e *exporter) NewCounterCtor(name string, labels ...string) service.MetricsExporterCounterCtor {
	vector := register(e, name, prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: "A counter of the stream."}, labels))
	return func(values ...string) service.MetricsExporterCounter {
		// A value that is not UTF-8 is an error, and gives nil.
		series, _ := vector.GetMetricWithLabelValues(values...)
		return counter{series}
	}
}

func (e *exporter) NewGaugeCtor(name string, labels ...string) service.MetricsExporterGaugeCtor {
	vector := register(e, name, prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: "A gauge of the stream."}, labels))
	return func(values ...string) service.MetricsExporterGauge {
		series, _ := vector.GetMetricWithLabelValues(values...)
		return gauge{series}
	}
}

func (e *exporter) NewTimerCtor(name string, labels ...string) service.MetricsExporterTimerCtor {
	var vector prometheus.ObserverVec
	unit := time.Nanosecond
	if e.histograms {
		unit = time.Second
		vector = register(e, name, prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: "A timing of the stream, in seconds.", Buckets: e.buckets}, labels))
	} else {
		quantiles := map[float64]float64{0.5: 0.05, 0.9: 0.01, 0.99: 0.001}
		vector = register(e, name, prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: name, Help: "A timing of the stream, in nanoseconds.", Objectives: quantiles}, labels))
	}
	return func(values ...string) service.MetricsExporterTimer {
		series, _ := vector.GetMetricWithLabelValues(values...)
		return timer{series, unit}
	}
}

type counter struct{ series prometheus.Counter }

func (c counter) Incr(count int64) { c.IncrFloat64(float64(count)) }

func (c counter) IncrFloat64(count float64) {
	// A counter panics if it is asked to go down.
	if c.series != nil && count >= 0 {
		c.series.Add(count)
	}
}

type gauge struct{ series prometheus.Gauge }

func (g gauge) Set(value int64) { g.SetFloat64(float64(value)) }

func (g gauge) SetFloat64(value float64) {
	if g.series != nil {
		g.series.Set(value)
	}
}

type timer struct {
	series prometheus.Observer
	unit   time.Duration
}

func (t timer) Timing(nanoseconds int64) {
	if t.series != nil {
		t.series.Observe(float64(nanoseconds) / float64(t.unit))
	}
}
