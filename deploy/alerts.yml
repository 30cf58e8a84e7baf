# Alert rules for Prometheus. They expect seeds and operators to be scraped under the job "throng".
groups:
  - name: throng
    rules:
      - alert: ThrongDown
        expr: up{job="throng"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer."}
      - alert: ThrongUnhealthy
        expr: throng_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} fails its health check. Its /status says why."}
      - alert: ThrongNoActiveOperator
        expr: min by (operator) (throng_standby) == 1
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "Every process of operator {{ $labels.operator }} stands by, so players are not served."}
      - alert: ThrongStandbyLost
        expr: max by (operator) (throng_standby) == 0 and on (operator) max_over_time(throng_standby[1d]) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Operator {{ $labels.operator }} has had a standby, and has none now."}
      - alert: ThrongAlone
        expr: throng_alone == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has joined through others, and now reaches none."}
      - alert: ThrongTicketExpires
        expr: throng_ticket_expiry_timestamp_seconds - time() < 7 * 86400
        labels: {severity: warning}
        annotations: {summary: "The ticket of {{ $labels.instance }} has under a week left."}
      - alert: ThrongTicksMissed
        expr: rate(throng_missed_ticks_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The tasks of {{ $labels.instance }} take longer than their period."}
      - alert: ThrongRequestsFail
        expr: rate(throng_requests_total{outcome="failed"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "A service of {{ $labels.instance }} fails or overruns, or its store cannot be used."}
      - alert: ThrongReceiptsNearlyFull
        expr: throng_receipt_bytes > 8e8
        labels: {severity: warning}
        annotations: {summary: "The stored answers of {{ $labels.instance }} are near the default of Config.ReceiptBytes."}
      - alert: ThrongUpstreamTooNarrow
        expr: rate(throng_dropped_bytes_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} drops what it has no upstream for."}
