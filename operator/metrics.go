package operator

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/throng/throng/facade"
)

// metrics reads a peer's status at each scrape. A standby has no node.
type metrics struct {
	node   *facade.Node
	status func() Status
}

func (m metrics) handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// Describe names none, which leaves the registry to check them as they come.
func (metrics) Describe(chan<- *prometheus.Desc) {}

func (m metrics) Collect(to chan<- prometheus.Metric) {
	out, status := samples(to), m.status()
	out.gauge("healthy", "1 if the health check passes.", oneIf(status.Trouble == ""))
	if status.Standby || status.Operator != nil {
		out.add(prometheus.GaugeValue, "standby", "1 while this process waits to take over from the operator.", oneIf(status.Standby), prometheus.Labels{"operator": status.Peer.String()})
	}
	if status.Standby {
		return
	}
	traffic := m.node.Stats()
	out.gauge("alone", "1 if this peer has joined through others, and now reaches none.", oneIf(status.Alone))
	for path, links := range status.Links {
		out.add(prometheus.GaugeValue, "links", "Open links.", float64(links), prometheus.Labels{"path": path})
	}
	out.gauge("cells", "Cells that this peer serves.", float64(status.Cells))
	out.gauge("subscriptions", "Interests in those cells.", float64(status.Subscriptions))
	out.gauge("send_limit_bytes", "Bytes a second that this peer lets itself send now.", float64(traffic.Rate))
	by := traffic.ByClass
	out.counters("sent_bytes", "Bytes sent, at the IP level.", "class", map[string]uint64{
		"updates": by.Updates, "forwarding": by.Forwarding, "chat": by.Chat, "interest": by.Interest, "dht": by.DHT, "links": by.Links,
	})
	out.counter("received_bytes", "Bytes received, at the IP level.", traffic.BytesReceived)
	out.counter("delayed_bytes", "Bytes that waited over 100 ms for upstream.", traffic.BytesDelayed)
	out.counter("dropped_bytes", "Bytes that were not sent, for lack of upstream.", traffic.BytesDropped)
	out.counter("rejected_messages", "Other peers' messages that were dropped as malformed or not theirs to send.", traffic.Rejected)
	if !status.TicketExpires.IsZero() {
		out.gauge("ticket_expiry_timestamp_seconds", "When this peer's ticket expires.", float64(status.TicketExpires.Unix()))
		out.gauge("shut", "1 while players wait for more operators.", oneIf(status.Shut))
		out.gauge("banned_peers", "Peers that are banned now.", float64(status.Banned))
		out.counter("turned_away", "Hellos that were refused.", status.TurnedAway)
	}
	if status.Operator != nil {
		out.operator(status.Operator)
	}
}

type samples chan<- prometheus.Metric

func (out samples) operator(s *Stats) {
	out.gauge("entities", "Persistent entities.", float64(s.Entities))
	out.gauge("static_entities", "Persistent entities that stay on disk.", float64(s.Static))
	out.gauge("loaded_entities", "Static entities that are in memory, for players nearby.", float64(s.Loaded))
	out.gauge("lent_entities", "Persistent entities that players have.", float64(s.Lent))
	out.gauge("tasks", "Scheduled tasks.", float64(s.Tasks))
	out.gauge("store_bytes", "The size of the store.", float64(s.StoreBytes))
	out.gauge("receipt_bytes", "The size of the answers that are kept for repeated requests.", float64(s.ReceiptBytes))
	out.counters("requests", "Players' requests that have been answered.", "outcome", map[string]uint64{
		"done": s.RequestsDone, "refused": s.RequestsRefused, "failed": s.RequestsFailed,
	})
	out.counter("repeated_requests", "Requests that had been answered before.", s.RequestsRepeated)
	out.counter("task_runs", "Runs of tasks.", s.TaskRuns)
	out.counter("task_failures", "Runs of tasks that were rolled back.", s.TaskFailures)
	out.counter("missed_ticks", "Turns that ticks have skipped.", s.TicksMissed)
	out.counter("saves", "Commits to disk.", s.Saves)
	out.counter("save_failures", "Commits to disk that failed.", s.SaveFailures)
}

func (out samples) gauge(name, help string, value float64) {
	out.add(prometheus.GaugeValue, name, help, value, nil)
}

func (out samples) counter(name, help string, count uint64) {
	out.add(prometheus.CounterValue, name+"_total", help, float64(count), nil)
}

func (out samples) counters(name, help, label string, counts map[string]uint64) {
	for value, count := range counts {
		out.add(prometheus.CounterValue, name+"_total", help, float64(count), prometheus.Labels{label: value})
	}
}

func (out samples) add(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("throng_"+name, help, nil, labels), kind, value)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
