# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Prometheus alert rules. They suit a scrape interval of up to a minute.
# An alert that stands twice is critical while an application hangs or fails, and otherwise a warning.
# No rule reads completions_total: every teardown flushes posted work, and that is no fault.
groups:
  # Which one thing broke. With alertmanager.yml, these alerts hold back those of each connection.
  - name: rdmascope-fleet
    rules:
      # A server is an address without its port. An unprivileged user can claim any.
      - record: rdmascope:connection_server:info
        expr: |
          max without (peer, device, port) (label_replace(
            rdmascope_connection_info{role="client", uid="", peer=~".*[0-9].*"},
            "server", "$1$2$3", "peer", `\[(.*)\]:[0-9]+|([^:]*):[0-9]+|(.*)`))
      # A client that is idle is no evidence that its server is well, and has no series here.
      - record: rdmascope:client_server:severity
        expr: |
          max by (instance, server) (
            rdmascope:connection_server:info * on (job, instance, source, role, conn, uid) group_left () (
              rdmascope_connection_severity > 0
                or rdmascope_connection_severity and sum without (op) (irate(rdmascope_requests_total[3m])) > 0))
      - record: rdmascope:server:clients
        expr: count by (server) (rdmascope:client_server:severity)
      - record: rdmascope:server:clients_in_trouble
        expr: sum by (server) (rdmascope:client_server:severity > bool 0)
      - record: rdmascope:server:suspect
        expr: rdmascope:server:clients_in_trouble >= 2 > rdmascope:server:clients / 2

      # Clients take minutes to reconnect, and the last of them shall not page on their own.
      - alert: RdmascopeServerInTrouble
        expr: |
          count by (server) (rdmascope:client_server:severity == 2) >= 2 > rdmascope:server:suspect / 2
            or (rdmascope:server:clients_in_trouble > 0
              and max_over_time(rdmascope:server:suspect[5m])
              and on (server) ALERTS{alertname="RdmascopeServerInTrouble", alertstate="firing", severity="critical"})
        for: 1m
        labels: {severity: critical}
        annotations: &server_in_trouble
          summary: >-
            {{ $labels.server }}: {{ $value }} of its
            {{ with query (printf "rdmascope:server:clients{server=%q}" $labels.server) }}{{ . | first | value }} {{ end -}}
            active clients are in trouble
          description: Look at this server and its link. If every server has this alert, look at the fabric.
      - alert: RdmascopeServerInTrouble
        expr: |
          rdmascope:server:suspect
            unless on (server) ALERTS{alertname="RdmascopeServerInTrouble", alertstate="firing", severity="critical"}
        for: 2m
        labels: {severity: warning}
        annotations: *server_in_trouble

      # Servers that are in trouble themselves say nothing about a client.
      - record: rdmascope:client:suspect_severity
        expr: |
          max by (instance) (rdmascope:client_server:severity unless on (server) rdmascope:server:suspect)
            and count by (instance) (rdmascope:client_server:severity unless on (server) rdmascope:server:suspect) >= 2
            and min by (instance) (rdmascope:client_server:severity) > 0
      - alert: RdmascopeClientInTrouble
        expr: rdmascope:client:suspect_severity == 2
        for: 1m
        labels: {severity: critical}
        annotations: &client_in_trouble
          summary: "{{ $labels.instance }} is in trouble with all of its servers"
          description: Look at this host, its adapter and its link. `rdmascope top` on it shows what failed first.
      - alert: RdmascopeClientInTrouble
        expr: |
          rdmascope:client:suspect_severity
            unless on (instance) ALERTS{alertname="RdmascopeClientInTrouble", alertstate="firing", severity="critical"}
        for: 2m
        labels: {severity: warning}
        annotations: *client_in_trouble

  - name: rdmascope-connections
    rules:
      # increase() misses what a series counted before its first scrape. So a new series counts in full,
      # unless it only comes back unchanged after a gap in the scrapes.
      - record: rdmascope:error_events:increase5m
        expr: |
          increase(rdmascope_error_events_total[5m]) > 0
            or (rdmascope_error_events_total > 0
              unless rdmascope_error_events_total offset 5m
              unless rdmascope_error_events_total == last_over_time(rdmascope_error_events_total[1h] offset 5m))
      - record: rdmascope:map_errors:increase5m
        expr: |
          increase(rdmascope_map_errors_total[5m]) > 0
            or (rdmascope_map_errors_total > 0
              unless rdmascope_map_errors_total offset 5m
              unless rdmascope_map_errors_total == last_over_time(rdmascope_map_errors_total[1h] offset 5m))

      # A request that never ends is in no histogram and no counter.
      - alert: RdmascopeStalled
        expr: |
          rdmascope_oldest_request_age_seconds > 2
            and rdmascope_connection_severity == 2
        for: 1m
        labels:
          severity: critical
          server: &server >-
            {{ with query (printf "rdmascope:connection_server:info{instance=%q,conn=%q}" $labels.instance $labels.conn) -}}
            {{ . | first | label "server" }}{{ end }}
        annotations: &stalled
          summary: "{{ $labels.conn }} on {{ $labels.instance }}: a request has waited {{ $value | humanizeDuration }}"
          description: >-
            Look at the server and its storage, and at the fabric. {{- /* advice: stalled */}}
            `rdmascope top` on this host shows whether the connection is down or out of credits.
      - alert: RdmascopeStalled
        expr: |
          rdmascope_oldest_request_age_seconds > 2
            unless ignoring (alertname, alertstate, severity, server)
              ALERTS{alertname="RdmascopeStalled", alertstate="firing", severity="critical"}
        for: 1m
        labels: {severity: warning, server: *server}
        annotations: *stalled

      # rdmascope compares each operation with its own past, and allows for larger requests and deeper queues.
      - alert: RdmascopeSlow
        expr: max without (blame) (rdmascope_connection_slow) == 1
        for: 5m
        labels: {severity: warning, server: *server}
        annotations:
          summary: "{{ $labels.conn }} on {{ $labels.instance }}: requests take at least twice as long as usual"
          description: The label blame of rdmascope_connection_slow says whether the fabric, the peer or this host does it.

      - alert: RdmascopeConnectionDown
        expr: |
          rdmascope_connection_up == 0
            and rdmascope_connection_severity == 2
        for: 1m
        labels: {severity: critical, server: *server}
        annotations: &connection_down
          summary: "{{ $labels.conn }} on {{ $labels.instance }}: the connection is down"
          description: It is reconnecting, or the kernel has given it up. `rdmascope top` on this host shows which, and what failed first.
      # One path among several has RdmascopeRedundancyLost.
      - alert: RdmascopeConnectionDown
        expr: |
          rdmascope_connection_up == 0
            unless rdmascope_connection_redundancy_lost == 1
            unless ignoring (alertname, alertstate, severity, server)
              ALERTS{alertname="RdmascopeConnectionDown", alertstate="firing", severity="critical"}
        for: 1m
        labels: {severity: warning, server: *server}
        annotations: *connection_down

      - alert: RdmascopeReconnectLoop
        expr: |
          increase(rdmascope_reconnects_total[5m]) >= 3
            and rdmascope_connection_severity == 2
        labels: {severity: critical, server: *server}
        annotations: &reconnect_loop
          summary: '{{ $labels.conn }} on {{ $labels.instance }}: {{ $value | printf "%.0f" }} reconnects in 5 minutes'
          description: >-
            A resent request may break each new connection. {{- /* advice: reconnecting repeatedly */}}
            Run `rdmascope top` at both ends, since only one may see the cause.
      - alert: RdmascopeReconnectLoop
        expr: |
          increase(rdmascope_reconnects_total[5m]) >= 3
            unless ignoring (alertname, alertstate, severity, server)
              ALERTS{alertname="RdmascopeReconnectLoop", alertstate="firing", severity="critical"}
        labels: {severity: warning, server: *server}
        annotations: *reconnect_loop

      - alert: RdmascopeRequestsFailing
        expr: |
          sum without (errno) (rate(rdmascope_request_errors_total[5m]))
            / sum without (op) (rate(rdmascope_requests_total[5m])) > 0.01
            and rdmascope_connection_severity == 2
        for: 2m
        labels: {severity: critical, server: *server}
        annotations: &requests_failing
          summary: "{{ $labels.conn }} on {{ $labels.instance }}: {{ $value | humanizePercentage }} of requests fail"
          description: rdmascope_request_errors_total has the errno. If no other alert fires for this connection, look at the server's log.
      - alert: RdmascopeRequestsFailing
        expr: |
          sum without (errno) (rate(rdmascope_request_errors_total[5m]))
            / sum without (op) (rate(rdmascope_requests_total[5m])) > 0.01
            unless ignoring (alertname, alertstate, severity, server)
              ALERTS{alertname="RdmascopeRequestsFailing", alertstate="firing", severity="critical"}
        for: 2m
        labels: {severity: warning, server: *server}
        annotations: *requests_failing

      # These often end in a resend that succeeds, so no request fails. The errors of a lost path are left
      # to RdmascopeRedundancyLost, unless the path is back before that alert can fire. Those of a
      # server's fault are left to RdmascopeServerInTrouble, which they would outlast.
      - alert: RdmascopeTransportErrors
        expr: |
          sum without (outcome) (
            rdmascope:error_events:increase5m{event=~"post_error|wc_error|connect_error|async_event|memlock_error"}
          ) > 0
            unless ignoring (event) rdmascope_connection_redundancy_lost == 1
            unless ignoring (event) max_over_time(
              (rdmascope_connection_redundancy_lost and rdmascope_connection_redundancy_lost offset 1m)[7m:15s]) == 1
            unless on (job, instance, conn) (rdmascope:connection_server:info
              and on (server) max_over_time(ALERTS{alertname="RdmascopeServerInTrouble", alertstate="firing"}[6m]))
        labels: {severity: warning, server: *server}
        annotations:
          summary: '{{ $labels.conn }} on {{ $labels.instance }}: {{ $value | printf "%.0f" }} {{ $labels.event }} in 5 minutes'
          description: "`rdmascope trace` on this host gives the errno or status of each, with its path and port."

      - alert: RdmascopeMapErrors
        expr: rdmascope:map_errors:increase5m > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.conn }} on {{ $labels.instance }}: {{ $labels.kind }} with {{ $labels.errno }}"
          description: >-
            {{ if eq $labels.kind "maperr" -}}
            Registration fails.
            The list has a gap, or more entries than a region takes. {{- /* advice: registration fails */}}
            {{- else if eq $labels.errno "EREMOTEIO" -}}
            Peer-to-peer memory is out of the adapter's reach.
            Check the IOMMU mode and the PCIe path. {{- /* advice: mapping fails, peer-to-peer memory out of reach */}}
            {{- else -}}
            DMA mapping fails.
            Look for IOMMU or swiotlb exhaustion in the kernel's log. {{- /* advice: mapping fails */}}
            {{- end }}

      # Not by alignment violations: an adapter that can register gaps has them, and copies nothing.
      - alert: RdmascopeBouncing
        expr: |
          rate(rdmascope_bounced_bytes_total[5m])
            / (sum without (direction) (rate(rdmascope_payload_bytes_total[5m])) > 0) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.conn }} on {{ $labels.instance }}: {{ $value | humanizePercentage }} of the payload is copied through a bounce buffer"
          description: >-
            The requests succeed, at a cost in CPU and memory.
            Align the application's buffers to 4096 bytes. {{- /* advice: bouncing buffers */}}

  - name: rdmascope-targets
    rules:
      - alert: RdmascopeRedundancyLost
        expr: |
          sum without (state) (rdmascope_target_paths{state="down"}) > 0
            and sum without (state) (rdmascope_target_paths{state="up"}) > 0
        for: 1m
        labels:
          severity: warning
          server: &server_of_target >-
            {{ with query (printf "rdmascope:connection_server:info{instance=%q,target=~%q} and on (instance, conn) rdmascope_connection_severity > 0"
              $labels.instance (printf `(.*,)?\Q%s\E(,.*)?` $labels.target)) -}}
            {{ . | sortByLabel "server" | first | label "server" }}{{ end }}
        annotations:
          summary: >-
            {{ range query (printf "rdmascope_target_info{instance=%q,target=%q}" $labels.instance $labels.target) | sortByLabel "mount" -}}
            {{ .Labels.mount }}, {{ end -}}
            {{ $labels.target }} on {{ $labels.instance }}: down on {{ $value }} of its paths
          description: I/O goes on over the paths that are left. `rdmascope top` on this host shows which path is down.

      - alert: RdmascopeTargetUnreachable
        expr: |
          (sum without (state) (rdmascope_target_paths{state="down"}) > 0
            and sum without (state) (rdmascope_target_paths{state="up"}) == 0)
            and rdmascope_target_severity == 2
        for: 1m
        labels: {severity: critical, server: *server_of_target}
        annotations: &target_unreachable
          summary: >-
            {{ range query (printf "rdmascope_target_info{instance=%q,target=%q}" $labels.instance $labels.target) | sortByLabel "mount" -}}
            {{ .Labels.mount }}, {{ end -}}
            {{ $labels.target }} on {{ $labels.instance }}: no path is up
          description: Its I/O waits or fails. Look at the server and the fabric. `rdmascope top` on this host shows what failed first on each path.
      - alert: RdmascopeTargetUnreachable
        expr: |
          (sum without (state) (rdmascope_target_paths{state="down"}) > 0
            and sum without (state) (rdmascope_target_paths{state="up"}) == 0)
            unless ignoring (alertname, alertstate, severity, server)
              ALERTS{alertname="RdmascopeTargetUnreachable", alertstate="firing", severity="critical"}
        for: 1m
        labels: {severity: warning, server: *server_of_target}
        annotations: *target_unreachable

  - name: rdmascope-ports
    rules:
      # Only the link's own faults: drivers also count errors that an application or a peer causes.
      # A link that flaps between two scrapes never shows in port_up, but raises link_downed.
      - alert: RdmascopeLinkErrors
        expr: |
          increase(rdmascope_port_errors_total{
            counter=~"link_downed|link_error_recovery|symbol_error|port_rcv_errors|local_link_integrity_errors"
          }[5m]) > 0 or increase(rdmascope_port_errors_total{
            counter=~"(port.)?(link_down_events|rx_(crc_errors|(pcs_)?symbol_err|fcs_err|align_err)|illegal_bytes).*"
          }[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.device (print \"LID \" $labels.lid) }} port {{ $labels.port }} on {{ $labels.instance }}: {{ $labels.counter }} is rising"
          description: The link flaps or corrupts packets. Check its cable, its transceivers and the switch's port. `rdmascope ports` shows the other counters.

      # Not by port_up, which is 0 too for a port that was never plugged in.
      - alert: RdmascopePortLost
        expr: |
          rdmascope_port_lost == 1
            and on (job, instance, device, port)
              (rdmascope_connection_info and ignoring (peer, device, port, target) rdmascope_connection_severity == 2)
        for: 1m
        labels: {severity: critical}
        annotations: &port_lost
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} was up, and is down or gone"
          description: Check the cable, the switch's port, and the kernel's log. `rdmascope ports` shows its state.
      - alert: RdmascopePortLost
        expr: |
          rdmascope_port_lost == 1
            unless ignoring (alertname, alertstate, severity)
              ALERTS{alertname="RdmascopePortLost", alertstate="firing", severity="critical"}
        for: 1m
        labels: {severity: warning}
        annotations: *port_lost

      - alert: RdmascopeNoSubnetManager
        expr: rdmascope_port_without_subnet_manager == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} has a link, but no subnet manager"
          description: Start opensm on one host, or enable the subnet manager of a switch.

      - alert: RdmascopePortNotResponding
        expr: rdmascope_port_responding == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }}: the adapter is not responding"
          description: Its state and counters are unknown. Look for firmware errors and timeouts in the kernel's log.

      - alert: RdmascopeRetransmits
        expr: sum without (counter) (rate(rdmascope_port_retransmits_total[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} keeps sending packets again"
          description: >-
            Look for discards on the switches, for bad links, and at flow control. {{- /* advice: the fabric loses packets */}}

      # By frames only where the driver does not count the time.
      - alert: RdmascopePauseStorm
        expr: |
          rate(rdmascope_port_pause_seconds_total[5m]) > 0.1
            or (rate(rdmascope_port_pause_frames_total[5m]) > 100 unless rdmascope_port_pause_seconds_total)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }}: a storm of pauses ({{ $labels.direction }}, priority {{ $labels.priority }})"
          description: >-
            Find the congested receiver that the pauses spread from. {{- /* advice: flow control pauses the port */}}

  - name: rdmascope-health
    rules:
      # What a user loses beyond their own budget is no fault of the host.
      - alert: RdmascopeLostEvents
        expr: increase(rdmascope_lost_events_total{reason!="user_budget"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: source {{ $labels.source }} loses events ({{ $labels.reason }})"
          description: Counts or reports from this host are incomplete. docs/metrics.md explains each reason.

      - alert: RdmascopeSourceFailed
        expr: rdmascope_source_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: source {{ $labels.source }} has something to trace, and cannot"
          description: Its connections go unwatched, and fire no alert. `rdmascope check` on this host gives the reason and the cure.

      # One source that is down is usual: few hosts load every RDMA module. Those left out
      # here can be up without BPF.
      - alert: RdmascopeNoSource
        expr: max without (source) (rdmascope_source_up{source!~"mountstats|diskstats|qp"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: no source is tracing"
          description: "`rdmascope check` on this host gives the reason and the cure."

      - alert: RdmascopeNotRecording
        expr: rdmascope_recorder_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: rdmascope cannot write its recording"
          description: "`rdmascope report` will have a gap. `journalctl -u rdmascope` gives the reason."

      # node_exporter serves a dead writer's last file for ever. Measuring from the scrape, and not
      # from now, keeps the scrape interval out of the age.
      - alert: RdmascopeTextfileStale
        expr: timestamp(rdmascope_last_update_timestamp_seconds) - rdmascope_last_update_timestamp_seconds > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: the textfile is {{ $value | humanizeDuration }} old"
          description: Every rdmascope metric of this host is frozen. See `systemctl status rdmascope`, the free space, and the host's clock.

      # A host that cannot be scraped at all is for your alert on `up`.
      - alert: RdmascopeTextfileMissing
        expr: |
          max_over_time(rdmascope_last_update_timestamp_seconds[1d])
            unless on (job, instance) rdmascope_last_update_timestamp_seconds
            and on (job, instance) up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: node_exporter no longer serves rdmascope's metrics"
          description: The textfile is gone or unreadable. See `systemctl status rdmascope` and node_textfile_scrape_error.
