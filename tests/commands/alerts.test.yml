# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For `promtool test rules`. A case lists every alert that fires, so its other series must fire none.
rule_files: [../../tools/dist/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a request that hangs, but not a busy connection or one slow request
    interval: 1m
    input_series:
      - {series: 'rdmascope_oldest_request_age_seconds{instance="h",conn="hung"}', values: 0 30+60x5}
      - {series: 'rdmascope_connection_severity{instance="h",conn="hung"}', values: 0 2x5}
      - {series: 'rdmascope_oldest_request_age_seconds{instance="h",conn="busy"}', values: 1.9x6}
      - {series: 'rdmascope_oldest_request_age_seconds{instance="h",conn="once"}', values: 0 0 5 0 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: RdmascopeStalled}
      - eval_time: 2m
        alertname: RdmascopeStalled
        exp_alerts:
          - exp_labels: {instance: h, conn: hung, severity: critical}
            exp_annotations:
              summary: "hung on h: a request has waited 1m 30s"
              description: Look at the server and its storage, and at the fabric. `rdmascope top` on this host shows whether the connection is down or out of credits.

  - name: a connection that stays down, but not one that returns at once or is closed
    interval: 1m
    input_series:
      - {series: 'rdmascope_connection_up{instance="h",conn="down"}', values: 1 0 0 0 1}
      - {series: 'rdmascope_connection_severity{instance="h",conn="down"}', values: 0 2 2 2 0}
      - {series: 'rdmascope_connection_up{instance="h",conn="up"}', values: 1x4}
      - {series: 'rdmascope_connection_up{instance="h",conn="blip"}', values: 1 0 1 1 1}
      - {series: 'rdmascope_connection_up{instance="h",conn="closed"}', values: 1 0 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: RdmascopeConnectionDown}
      - eval_time: 2m
        alertname: RdmascopeConnectionDown
        exp_alerts:
          - exp_labels: {instance: h, conn: down, severity: critical}
            exp_annotations:
              summary: "down on h: the connection is down"
              description: It is reconnecting, or the kernel has given it up. `rdmascope top` on this host shows which, and what failed first.
      - {eval_time: 4m, alertname: RdmascopeConnectionDown}

  - name: a target that loses some paths or all, each by its own alert, but not for a moment
    interval: 1m
    input_series:
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="whole",state="up"}', values: 2x6}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="whole",state="down"}', values: 0x6}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="half",state="up"}', values: 2 1x5}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="half",state="down"}', values: 0 1x5}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="blip",state="up"}', values: 2 1 2x4}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="blip",state="down"}', values: 0 1 0x4}
      - {series: 'rdmascope_target_info{instance="h",source="nvme",target="gone",mount="/srv/db"}', values: 1x6}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="gone",state="up"}', values: 2 0x2 2x2}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="gone",state="down"}', values: 0 2x2 0x2}
      - {series: 'rdmascope_target_severity{instance="h",source="nvme",target="gone"}', values: 0 2x2 0x2}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="whole",state="standby"}', values: 1x6}
      - {series: 'rdmascope_target_paths{instance="other",source="nvme",target="gone",state="up"}', values: 2x6}
      - {series: 'rdmascope_target_paths{instance="other",source="nvme",target="gone",state="down"}', values: 0x6}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="brief",state="up"}', values: 1 0 1x4}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="brief",state="down"}', values: 0 1 0x4}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="pathless",state="up"}', values: 0x6}
      - {series: 'rdmascope_target_paths{instance="h",source="nvme",target="pathless",state="down"}', values: 0x6}
    alert_rule_test:
      - {eval_time: 1m, alertname: RdmascopeRedundancyLost}
      - {eval_time: 1m, alertname: RdmascopeTargetUnreachable}
      - eval_time: 2m
        alertname: RdmascopeRedundancyLost
        exp_alerts:
          - exp_labels: {instance: h, source: nvme, target: half, severity: warning}
            exp_annotations:
              summary: "half on h: down on 1 of its paths"
              description: I/O goes on over the paths that are left. `rdmascope top` on this host shows which path is down.
      - eval_time: 2m
        alertname: RdmascopeTargetUnreachable
        exp_alerts:
          - exp_labels: {instance: h, source: nvme, target: gone, severity: critical}
            exp_annotations:
              summary: "/srv/db, gone on h: no path is up"
              description: Its I/O waits or fails. Look at the server and the fabric. `rdmascope top` on this host shows what failed first on each path.
      - {eval_time: 4m, alertname: RdmascopeTargetUnreachable}

  - name: a lost path fires only the redundancy warning, which names the mounts, and a brief loss only its errors
    interval: 1m
    input_series:
      - {series: 'rdmascope_target_paths{instance="h",target="/dev/mapper/db",state="up"}', values: 2 2 1x3 2x9}
      - {series: 'rdmascope_target_paths{instance="h",target="/dev/mapper/db",state="down"}', values: 0 0 1x3 0x9}
      - {series: 'rdmascope_target_info{instance="h",target="/dev/mapper/db",mount="/srv/log"}', values: 1x15}
      - {series: 'rdmascope_target_info{instance="h",target="/dev/mapper/db",mount="/srv/db"}', values: 1x15}
      - {series: 'rdmascope_target_info{instance="other",target="/dev/mapper/db",mount="/srv/web"}', values: 1x15}
      - {series: 'rdmascope_connection_up{instance="h",conn="path"}', values: 1 1 0x3 1x9}
      - {series: 'rdmascope_connection_redundancy_lost{instance="h",conn="path"}', values: _ _ 1x3 stale}
      - {series: 'rdmascope_error_events_total{instance="h",conn="path",event="connect_error"}', values: 0 0 1+1x4 5x8}
      - {series: 'rdmascope_connection_redundancy_lost{instance="h",conn="blip"}', values: _x6 1 stale}
      - {series: 'rdmascope_error_events_total{instance="h",conn="blip",event="wc_error"}', values: 0x5 1x9}
    promql_expr_test:
      - expr: count by (alertname, conn) (count_over_time(ALERTS[15m]))
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="RdmascopeRedundancyLost"}', value: 2}
          - {labels: '{alertname="RdmascopeTransportErrors",conn="blip"}', value: 1}
    alert_rule_test:
      - eval_time: 4m
        alertname: RdmascopeRedundancyLost
        exp_alerts:
          - exp_labels: {instance: h, target: /dev/mapper/db, severity: warning}
            exp_annotations:
              summary: "/srv/db, /srv/log, /dev/mapper/db on h: down on 1 of its paths"
              description: I/O goes on over the paths that are left. `rdmascope top` on this host shows which path is down.

  - name: reconnects that go on, but not two, or a restart of the exporter
    interval: 1m
    input_series:
      - {series: 'rdmascope_reconnects_total{instance="h",conn="loop"}', values: 0+4x5 20x10}
      - {series: 'rdmascope_connection_severity{instance="h",conn="loop"}', values: 2x6 0x9}
      - {series: 'rdmascope_reconnects_total{instance="h",conn="twice"}', values: 0 0 1 2x10}
      - {series: 'rdmascope_reconnects_total{instance="h",conn="restart"}', values: 90 90 90 0x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: RdmascopeReconnectLoop
        exp_alerts:
          - exp_labels: {instance: h, conn: loop, severity: critical}
            exp_annotations:
              summary: "loop on h: 20 reconnects in 5 minutes"
              description: A resent request may break each new connection. Run `rdmascope top` at both ends, since only one may see the cause.
      - {eval_time: 11m, alertname: RdmascopeReconnectLoop}

  - name: failures over all errnos and operations, but not rare ones, or an idle connection
    interval: 1m
    input_series:
      - {series: 'rdmascope_requests_total{instance="h",conn="bad",op="read"}', values: 0+500x10}
      - {series: 'rdmascope_requests_total{instance="h",conn="bad",op="write"}', values: 0+500x10}
      - {series: 'rdmascope_request_errors_total{instance="h",conn="bad",errno="EIO"}', values: 0+8x10}
      - {series: 'rdmascope_request_errors_total{instance="h",conn="bad",errno="ETIMEDOUT"}', values: 0+7x10}
      - {series: 'rdmascope_connection_severity{instance="h",conn="bad"}', values: 2x10}
      - {series: 'rdmascope_requests_total{instance="h",conn="rare",op="read"}', values: 0+1000x10}
      - {series: 'rdmascope_request_errors_total{instance="h",conn="rare",errno="EIO"}', values: 0+9x10}
      - {series: 'rdmascope_requests_total{instance="h",conn="idle",op="read"}', values: 7x10}
      - {series: 'rdmascope_request_errors_total{instance="h",conn="idle",errno="EIO"}', values: 7x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: RdmascopeRequestsFailing}
      - eval_time: 6m
        alertname: RdmascopeRequestsFailing
        exp_alerts:
          - exp_labels: {instance: h, conn: bad, severity: critical}
            exp_annotations:
              summary: "bad on h: 1.5% of requests fail"
              description: rdmascope_request_errors_total has the errno. If no other alert fires for this connection, look at the server's log.

  - name: transport errors, whether reported or suppressed
    interval: 1m
    input_series:
      - {series: 'rdmascope_error_events_total{instance="h",conn="c",event="wc_error",outcome="reported"}', values: 0 0 10x10}
      - {series: 'rdmascope_error_events_total{instance="h",conn="c",event="wc_error",outcome="suppressed"}', values: 0 0 90x10}
      - {series: 'rdmascope_error_events_total{instance="h",conn="c",event="alignment_violation",outcome="reported"}', values: 0+9x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: RdmascopeTransportErrors
        exp_alerts:
          - exp_labels: {instance: h, conn: c, event: wc_error, severity: warning}
            exp_annotations:
              summary: "c on h: 100 wc_error in 5 minutes"
              description: "`rdmascope trace` on this host gives the errno or status of each, with its path and port."
      - {eval_time: 8m, alertname: RdmascopeTransportErrors}

  - name: the first map error of each kind, with its own advice
    interval: 1m
    input_series:
      - {series: 'rdmascope_map_errors_total{instance="h",conn="c",kind="sgerr",errno="EREMOTEIO"}', values: 0 0 1x10}
      - {series: 'rdmascope_map_errors_total{instance="h",conn="c",kind="sgerr",errno="EIO"}', values: 0 0 1x10}
      - {series: 'rdmascope_map_errors_total{instance="h",conn="c",kind="maperr",errno="EIO"}', values: 0 0 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: RdmascopeMapErrors}
      - eval_time: 2m
        alertname: RdmascopeMapErrors
        exp_alerts:
          - exp_labels: {instance: h, conn: c, kind: sgerr, errno: EREMOTEIO, severity: warning}
            exp_annotations:
              summary: "c on h: sgerr with EREMOTEIO"
              description: Peer-to-peer memory is out of the adapter's reach. Check the IOMMU mode and the PCIe path.
          - exp_labels: {instance: h, conn: c, kind: sgerr, errno: EIO, severity: warning}
            exp_annotations:
              summary: "c on h: sgerr with EIO"
              description: DMA mapping fails. Look for IOMMU or swiotlb exhaustion in the kernel's log.
          - exp_labels: {instance: h, conn: c, kind: maperr, errno: EIO, severity: warning}
            exp_annotations:
              summary: "c on h: maperr with EIO"
              description: Registration fails. The list has a gap, or more entries than a region takes.
      - {eval_time: 8m, alertname: RdmascopeMapErrors}

  - name: bouncing that lasts, but not the odd buffer, or gaps that need no copy
    interval: 1m
    input_series:
      - {series: 'rdmascope_payload_bytes_total{instance="h",conn="often",direction="read"}', values: 0+400x15}
      - {series: 'rdmascope_payload_bytes_total{instance="h",conn="often",direction="write"}', values: 0+600x15}
      - {series: 'rdmascope_bounced_bytes_total{instance="h",conn="often"}', values: 0+250x15}
      - {series: 'rdmascope_payload_bytes_total{instance="h",conn="seldom",direction="write"}', values: 0+1000x15}
      - {series: 'rdmascope_bounced_bytes_total{instance="h",conn="seldom"}', values: 0+9x15}
      - {series: 'rdmascope_payload_bytes_total{instance="h",conn="failing",direction="write"}', values: 0x15}
      - {series: 'rdmascope_bounced_bytes_total{instance="h",conn="failing"}', values: 0+9x15}
      - {series: 'rdmascope_requests_total{instance="h",conn="mlx5",op="write"}', values: 0+10x15}
      - {series: 'rdmascope_alignment_violations_total{instance="h",conn="mlx5"}', values: 0+10x15}
      - {series: 'rdmascope_payload_bytes_total{instance="h",conn="mlx5",direction="write"}', values: 0+1000x15}
      - {series: 'rdmascope_bounced_bytes_total{instance="h",conn="mlx5"}', values: 0x15}
    alert_rule_test:
      - {eval_time: 9m, alertname: RdmascopeBouncing}
      - eval_time: 12m
        alertname: RdmascopeBouncing
        exp_alerts:
          - exp_labels: {instance: h, conn: often, severity: warning}
            exp_annotations:
              summary: "often on h: 25% of the payload is copied through a bounce buffer"
              description: The requests succeed, at a cost in CPU and memory. Align the application's buffers to 4096 bytes.

  - name: events lost now, but not long ago
    interval: 1m
    input_series:
      - {series: 'rdmascope_lost_events_total{instance="h",source="ref",reason="ring_full"}', values: 0 0 3x5}
      - {series: 'rdmascope_lost_events_total{instance="h",source="ref",reason="bad_batch"}', values: 9x7}
    alert_rule_test:
      - eval_time: 3m
        alertname: RdmascopeLostEvents
        exp_alerts:
          - exp_labels: {instance: h, source: ref, reason: ring_full, severity: warning}
            exp_annotations:
              summary: "h: source ref loses events (ring_full)"
              description: Counts or reports from this host are incomplete. docs/metrics.md explains each reason.

  - name: a source that keeps failing, but not one that starts late or has nothing to trace
    interval: 1m
    input_series:
      - {series: 'rdmascope_source_failed{instance="h",source="nvme"}', values: 1x6}
      - {series: 'rdmascope_source_failed{instance="h",source="iser"}', values: 1 1 1 0x3}
      - {series: 'rdmascope_source_failed{instance="h",source="rtrs"}', values: 0x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: RdmascopeSourceFailed}
      - eval_time: 5m
        alertname: RdmascopeSourceFailed
        exp_alerts:
          - exp_labels: {instance: h, source: nvme, severity: warning}
            exp_annotations:
              summary: "h: source nvme has something to trace, and cannot"
              description: Its connections go unwatched, and fire no alert. `rdmascope check` on this host gives the reason and the cure.

  - name: every source down, but not one of them
    interval: 1m
    input_series:
      - {series: 'rdmascope_source_up{instance="blind",source="ref"}', values: 0x6}
      - {series: 'rdmascope_source_up{instance="blind",source="mountstats"}', values: 1x6}
      - {series: 'rdmascope_source_up{instance="blind",source="diskstats"}', values: 1x6}
      - {series: 'rdmascope_source_up{instance="blind",source="qp"}', values: 1x6}
      - {series: 'rdmascope_source_up{instance="usual",source="ref"}', values: 1x6}
      - {series: 'rdmascope_source_up{instance="usual",source="iser"}', values: 0x6}
    alert_rule_test:
      - eval_time: 6m
        alertname: RdmascopeNoSource
        exp_alerts:
          - exp_labels: {instance: blind, severity: warning}
            exp_annotations:
              summary: "blind: no source is tracing"
              description: "`rdmascope check` on this host gives the reason and the cure."

  - name: a writer that died, but not one that lives and is seldom scraped
    interval: 1m
    input_series:
      - {series: 'rdmascope_last_update_timestamp_seconds{instance="dead"}', values: 0 60 120x10}
      - {series: 'rdmascope_last_update_timestamp_seconds{instance="alive"}', values: 0+60x12}
      - {series: 'rdmascope_last_update_timestamp_seconds{instance="seldom"}', values: 0 60 120 _ _ _ 360}
    alert_rule_test:
      - {eval_time: 3m, alertname: RdmascopeTextfileStale}
      - eval_time: 5m
        alertname: RdmascopeTextfileStale
        exp_alerts:
          - exp_labels: {instance: dead, severity: warning}
            exp_annotations:
              summary: "dead: the textfile is 3m 0s old"
              description: Every rdmascope metric of this host is frozen. See `systemctl status rdmascope`, the free space, and the host's clock.

  - name: a textfile that vanished, but not a host that is down or never had one
    interval: 1m
    input_series:
      - {series: 'rdmascope_last_update_timestamp_seconds{job="node",instance="gone"}', values: 0 60 stale}
      - {series: 'up{job="node",instance="gone"}', values: 1x10}
      - {series: 'rdmascope_last_update_timestamp_seconds{job="node",instance="down"}', values: 0 60 stale}
      - {series: 'up{job="node",instance="down"}', values: 1 1 0x8}
      - {series: 'rdmascope_last_update_timestamp_seconds{job="node",instance="alive"}', values: 0+60x10}
      - {series: 'up{job="node",instance="alive"}', values: 1x10}
      - {series: 'up{job="node",instance="never"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: RdmascopeTextfileMissing}
      - eval_time: 8m
        alertname: RdmascopeTextfileMissing
        exp_alerts:
          - exp_labels: {job: node, instance: gone, severity: warning}
            exp_annotations:
              summary: "gone: node_exporter no longer serves rdmascope's metrics"
              description: The textfile is gone or unreadable. See `systemctl status rdmascope` and node_textfile_scrape_error.

  - name: a link that flaps or corrupts, but not old errors, a reset, or an application's errors
    interval: 1m
    input_series:
      - {series: 'rdmascope_port_errors_total{instance="h",device="flaps",port="1",counter="link_downed"}', values: 2 2 3x10}
      - {series: 'rdmascope_port_errors_total{instance="h",lid="3",port="17",counter="symbol_error"}', values: 0 0 40x10}
      - {series: 'rdmascope_port_errors_total{instance="h",device="old",port="1",counter="symbol_error"}', values: 12x12}
      - {series: 'rdmascope_port_errors_total{instance="h",device="reset",port="1",counter="symbol_error"}', values: 12 12 0x10}
      - {series: 'rdmascope_port_errors_total{instance="h",device="app",port="1",counter="req_cqe_error"}', values: 0+9x12}
    alert_rule_test:
      - eval_time: 3m
        alertname: RdmascopeLinkErrors
        exp_alerts:
          - exp_labels: {instance: h, device: flaps, port: "1", counter: link_downed, severity: warning}
            exp_annotations:
              summary: "flaps port 1 on h: link_downed is rising"
              description: &link The link flaps or corrupts packets. Check its cable, its transceivers and the switch's port. `rdmascope ports` shows the other counters.
          - exp_labels: {instance: h, lid: "3", port: "17", counter: symbol_error, severity: warning}
            exp_annotations:
              summary: "LID 3 port 17 on h: symbol_error is rising"
              description: *link
      - {eval_time: 9m, alertname: RdmascopeLinkErrors}

  - name: routine disconnects and their flushes fire nothing
    interval: 1m
    input_series:
      - {series: 'rdmascope_completions_total{instance="h",conn="c",opcode="recv",status="WR_FLUSH_ERR"}', values: 0+5000x20}
      - {series: 'rdmascope_error_events_total{instance="h",conn="c",event="disconnect",outcome="reported"}', values: 0+1x20}
      - {series: 'rdmascope_requests_total{instance="h",conn="c",op="read"}', values: 0+100x20}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[20m])", eval_time: 20m, exp_samples: []}

  - name: nothing is critical while no application suffers, or while that is unknown
    interval: 1m
    input_series:
      - {series: 'rdmascope_connection_severity{instance="h",conn="idle"}', values: 1x10}
      - {series: 'rdmascope_connection_info{instance="h",conn="idle",device="a",port="1"}', values: 1x10}
      - {series: 'rdmascope_connection_up{instance="h",conn="idle"}', values: 0x10}
      - {series: 'rdmascope_connection_up{instance="h",conn="unknown"}', values: 0x10}
      - {series: 'rdmascope_connection_up{instance="h",conn="now and then"}', values: 0x10}
      - {series: 'rdmascope_connection_severity{instance="h",conn="now and then"}', values: 1 2 1 2 1 2 1 2 1 2}
      - {series: 'rdmascope_oldest_request_age_seconds{instance="h",conn="idle"}', values: 30+60x10}
      - {series: 'rdmascope_reconnects_total{instance="h",conn="idle"}', values: 0+4x10}
      - {series: 'rdmascope_requests_total{instance="h",conn="idle",op="read"}', values: 0+10x10}
      - {series: 'rdmascope_request_errors_total{instance="h",conn="idle",errno="ESTALE"}', values: 0+1x10}
      - {series: 'rdmascope_target_paths{instance="h",target="t",state="up"}', values: 0x10}
      - {series: 'rdmascope_target_paths{instance="h",target="t",state="down"}', values: 1x10}
      - {series: 'rdmascope_target_severity{instance="h",target="t"}', values: 1x10}
      - {series: 'rdmascope_port_lost{instance="h",device="a",port="1"}', values: 1x10}
    promql_expr_test:
      - expr: count by (severity) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: [{labels: '{severity="warning"}', value: 8}]

  - name: an error before the first scrape, but not an old one after a gap in the scrapes
    interval: 1m
    input_series:
      - {series: 'rdmascope_error_events_total{instance="h",conn="new",event="connect_error",outcome="reported"}', values: _x19 1x10}
      - {series: 'rdmascope_map_errors_total{instance="h",conn="new",kind="maperr",errno="EIO"}', values: _x19 1x10}
      - {series: 'rdmascope_map_errors_total{instance="h",conn="old",kind="maperr",errno="EIO"}', values: 1x5 stale _x12 1x10}
    promql_expr_test:
      - expr: count by (conn) (ALERTS{alertstate="firing"})
        eval_time: 21m
        exp_samples: [{labels: '{conn="new"}', value: 2}]
      - {expr: ALERTS, eval_time: 27m, exp_samples: []}

  - name: a RoCE cable that corrupts frames, and a port without a subnet manager
    interval: 1m
    input_series:
      - {series: 'rdmascope_port_errors_total{instance="h",device="a",port="1",counter="rx_crc_errors_phy"}', values: 0+3x10}
      - {series: 'rdmascope_port_errors_total{instance="h",device="b",port="1",counter="rx_fcs_err_frames"}', values: 0+3x10}
      - {series: 'rdmascope_port_errors_total{instance="h",device="b",port="1",counter="rx_discards_phy"}', values: 0+3x10}
      - {series: 'rdmascope_port_errors_total{instance="h",device="d",port="1",counter="port.rx_crc_errors"}', values: 0+3x10}
      - {series: 'rdmascope_port_without_subnet_manager{instance="h",device="c",port="1"}', values: 1x10}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RdmascopeLinkErrors"})
        eval_time: 6m
        exp_samples: [{labels: '{}', value: 3}]
    alert_rule_test:
      - eval_time: 6m
        alertname: RdmascopeNoSubnetManager
        exp_alerts:
          - exp_labels: {instance: h, device: c, port: "1", severity: warning}
            exp_annotations:
              summary: c port 1 on h has a link, but no subnet manager
              description: Start opensm on one host, or enable the subnet manager of a switch.

  - name: a slowdown that lasts, whoever is blamed meanwhile, but not a short one
    interval: 1m
    input_series:
      - {series: 'rdmascope_connection_slow{instance="h",conn="slow",blame="unknown"}', values: 1 1 stale}
      - {series: 'rdmascope_connection_slow{instance="h",conn="slow",blame="peer"}', values: _ _ 1x4}
      - {series: 'rdmascope_connection_slow{instance="h",conn="brief",blame="peer"}', values: 1 1 stale}
    alert_rule_test:
      - eval_time: 6m
        alertname: RdmascopeSlow
        exp_alerts:
          - exp_labels: {instance: h, conn: slow, severity: warning}
            exp_annotations:
              summary: "slow on h: requests take at least twice as long as usual"
              description: The label blame of rdmascope_connection_slow says whether the fabric, the peer or this host does it.

  - name: a port that was up and is lost, but not one that never was
    interval: 1m
    input_series:
      - {series: 'rdmascope_port_lost{instance="h",device="a",port="1"}', values: 0 1 1 1}
      - {series: 'rdmascope_connection_info{instance="h",conn="c",peer="p",device="a",port="1",target="t"}', values: 1x3}
      - {series: 'rdmascope_connection_severity{instance="h",conn="c"}', values: 0 2 2 2}
      - {series: 'rdmascope_port_lost{instance="h",device="b",port="1"}', values: 0x3}
      - {series: 'rdmascope_port_up{instance="h",device="unused",port="1"}', values: 0x3}
    alert_rule_test:
      - eval_time: 3m
        alertname: RdmascopePortLost
        exp_alerts:
          - exp_labels: {instance: h, device: a, port: "1", severity: critical}
            exp_annotations:
              summary: a port 1 on h was up, and is down or gone
              description: Check the cable, the switch's port, and the kernel's log. `rdmascope ports` shows its state.

  - name: steady retransmits, but not a trickle or one burst
    interval: 1m
    input_series:
      - {series: 'rdmascope_port_retransmits_total{instance="h",device="a",port="1",counter="packet_seq_err"}', values: 0+600x20}
      - {series: 'rdmascope_port_retransmits_total{instance="h",device="b",port="1",counter="packet_seq_err"}', values: 0+5x20}
      - {series: 'rdmascope_port_retransmits_total{instance="h",device="c",port="1",counter="packet_seq_err"}', values: 0x10 9000x9}
    alert_rule_test:
      - eval_time: 14m
        alertname: RdmascopeRetransmits
        exp_alerts:
          - exp_labels: {instance: h, device: a, port: "1", severity: warning}
            exp_annotations:
              summary: a port 1 on h keeps sending packets again
              description: Look for discards on the switches, for bad links, and at flow control.

  - name: pauses by their time, or by their number where that is all
    interval: 1m
    input_series:
      - {series: 'rdmascope_port_pause_seconds_total{instance="h",device="a",port="1",direction="receive",priority="3"}', values: 0+30x12}
      - {series: 'rdmascope_port_pause_seconds_total{instance="h",device="b",port="1",direction="receive",priority="3"}', values: 0+1x12}
      - {series: 'rdmascope_port_pause_frames_total{instance="h",device="b",port="1",direction="receive",priority="3"}', values: 0+60000x12}
      - {series: 'rdmascope_port_pause_frames_total{instance="h",device="c",port="1",direction="receive",priority="3"}', values: 0+60000x12}
    alert_rule_test:
      - eval_time: 12m
        alertname: RdmascopePauseStorm
        exp_alerts:
          - exp_labels: {instance: h, device: a, port: "1", direction: receive, priority: "3", severity: warning}
            exp_annotations:
              summary: "a port 1 on h: a storm of pauses (receive, priority 3)"
              description: Find the congested receiver that the pauses spread from.
          - exp_labels: {instance: h, device: c, port: "1", direction: receive, priority: "3", severity: warning}
            exp_annotations:
              summary: "c port 1 on h: a storm of pauses (receive, priority 3)"
              description: Find the congested receiver that the pauses spread from.

  - name: a recorder that keeps failing, but not one that fails briefly
    interval: 1m
    input_series:
      - {series: 'rdmascope_recorder_up{instance="full"}', values: 1 0x10}
      - {series: 'rdmascope_recorder_up{instance="brief"}', values: 1x5 0 0 1x4}
    alert_rule_test:
      - eval_time: 7m
        alertname: RdmascopeNotRecording
        exp_alerts:
          - exp_labels: {instance: full, severity: warning}
            exp_annotations:
              summary: "full: rdmascope cannot write its recording"
              description: "`rdmascope report` will have a gap. `journalctl -u rdmascope` gives the reason."

  - name: an adapter that stays silent, but not one that was slow once
    interval: 1m
    input_series:
      - {series: 'rdmascope_port_responding{instance="h",device="a",port="1"}', values: 1 0 0 0}
      - {series: 'rdmascope_port_responding{instance="h",device="b",port="1"}', values: 1 1 1 0}
    alert_rule_test:
      - eval_time: 3m
        alertname: RdmascopePortNotResponding
        exp_alerts:
          - exp_labels: {instance: h, device: a, port: "1", severity: warning}
            exp_annotations:
              summary: "a port 1 on h: the adapter is not responding"
              description: Its state and counters are unknown. Look for firmware errors and timeouts in the kernel's log.

  - name: a server whose busy clients are in trouble, until the last has recovered
    interval: 1m
    input_series:
      - {series: 'rdmascope_connection_info{instance="a",role="client",conn="[2001:db8::1]:20049",peer="[2001:db8::1]:20049"}', values: 1x12}
      - {series: 'rdmascope_connection_severity{instance="a",role="client",conn="[2001:db8::1]:20049"}', values: 0 0 2x3 0x6}
      - {series: 'rdmascope_requests_total{instance="a",role="client",conn="[2001:db8::1]:20049",op="read"}', values: 0+60x12}
      - {series: 'rdmascope_connection_info{instance="b",role="client",conn="[2001:db8::1]:4420",peer="[2001:db8::1]:4420"}', values: 1x12}
      - {series: 'rdmascope_connection_severity{instance="b",role="client",conn="[2001:db8::1]:4420"}', values: 0 0 2x5 0x4}
      - {series: 'rdmascope_requests_total{instance="b",role="client",conn="[2001:db8::1]:4420",op="read"}', values: 0+60x12}
      - {series: 'rdmascope_connection_info{instance="idle1",role="client",conn="[2001:db8::1]:20049",peer="[2001:db8::1]:20049"}', values: 1x12}
      - {series: 'rdmascope_connection_severity{instance="idle1",role="client",conn="[2001:db8::1]:20049"}', values: 0x12}
      - {series: 'rdmascope_requests_total{instance="idle1",role="client",conn="[2001:db8::1]:20049",op="read"}', values: 5x12}
      - {series: 'rdmascope_connection_info{instance="idle2",role="client",conn="[2001:db8::1]:20049",peer="[2001:db8::1]:20049"}', values: 1x12}
      - {series: 'rdmascope_connection_severity{instance="idle2",role="client",conn="[2001:db8::1]:20049"}', values: 0x12}
      - {series: 'rdmascope_requests_total{instance="idle2",role="client",conn="[2001:db8::1]:20049",op="read"}', values: 5x12}
      - {series: 'rdmascope_oldest_request_age_seconds{instance="a",role="client",conn="[2001:db8::1]:20049"}', values: 0 0 30+60x3 0x6}
    alert_rule_test:
      - {eval_time: 2m, alertname: RdmascopeServerInTrouble}
      - eval_time: 4m
        alertname: RdmascopeServerInTrouble
        exp_alerts:
          - exp_labels: {server: "2001:db8::1", severity: critical}
            exp_annotations:
              summary: "2001:db8::1: 2 of its 2 active clients are in trouble"
              description: &server_advice Look at this server and its link. If every server has this alert, look at the fabric.
      - eval_time: 7m
        alertname: RdmascopeServerInTrouble
        exp_alerts:
          - exp_labels: {server: "2001:db8::1", severity: critical}
            exp_annotations: {summary: "2001:db8::1: 1 of its 2 active clients are in trouble", description: *server_advice}
      - {eval_time: 9m, alertname: RdmascopeServerInTrouble}
    promql_expr_test:
      - expr: count by (server, severity) (ALERTS{alertname="RdmascopeStalled", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{server="2001:db8::1", severity="critical"}', value: 1}]

  - name: a client in trouble with all its servers, and not those servers or a client with one left
    interval: 1m
    input_series:
      - {series: 'rdmascope_connection_info{instance="cut",role="client",conn="192.0.2.1:20049",peer="192.0.2.1:20049"}', values: 1x12}
      - {series: 'rdmascope_connection_severity{instance="cut",role="client",conn="192.0.2.1:20049"}', values: 0 0 2x10}
      - {series: 'rdmascope_requests_total{instance="cut",role="client",conn="192.0.2.1:20049",op="read"}', values: 0+60x12}
      - {series: 'rdmascope_connection_info{instance="cut",role="client",conn="192.0.2.2:20049",peer="192.0.2.2:20049"}', values: 1x12}
      - {series: 'rdmascope_connection_severity{instance="cut",role="client",conn="192.0.2.2:20049"}', values: 0 0 2x10}
      - {series: 'rdmascope_requests_total{instance="cut",role="client",conn="192.0.2.2:20049",op="read"}', values: 0+60x12}
      - {series: 'rdmascope_connection_info{instance="half",role="client",conn="192.0.2.1:20049",peer="192.0.2.1:20049"}', values: 1x12}
      - {series: 'rdmascope_connection_severity{instance="half",role="client",conn="192.0.2.1:20049"}', values: 0x12}
      - {series: 'rdmascope_requests_total{instance="half",role="client",conn="192.0.2.1:20049",op="read"}', values: 0+60x12}
      - {series: 'rdmascope_connection_info{instance="half",role="client",conn="192.0.2.3:20049",peer="192.0.2.3:20049"}', values: 1x12}
      - {series: 'rdmascope_connection_severity{instance="half",role="client",conn="192.0.2.3:20049"}', values: 0 0 2x10}
      - {series: 'rdmascope_requests_total{instance="half",role="client",conn="192.0.2.3:20049",op="read"}', values: 0+60x12}
      - {series: 'rdmascope_connection_info{instance="well",role="client",conn="192.0.2.2:20049",peer="192.0.2.2:20049"}', values: 1x12}
      - {series: 'rdmascope_connection_severity{instance="well",role="client",conn="192.0.2.2:20049"}', values: 0x12}
      - {series: 'rdmascope_requests_total{instance="well",role="client",conn="192.0.2.2:20049",op="read"}', values: 0+60x12}
    alert_rule_test:
      - {eval_time: 6m, alertname: RdmascopeServerInTrouble}
      - eval_time: 6m
        alertname: RdmascopeClientInTrouble
        exp_alerts:
          - exp_labels: {instance: cut, severity: critical}
            exp_annotations:
              summary: cut is in trouble with all of its servers
              description: Look at this host, its adapter and its link. `rdmascope top` on it shows what failed first.
