# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# With alerts.yml, one fault sends one notification. Merge the routes and the inhibitions into your
# own alertmanager.yml, and name your receiver.
route:
  receiver: storage
  routes:
    - matchers: ['alertname = RdmascopeServerInTrouble']
      group_by: [alertname]
      group_wait: 30s
    # A host's alert waits, since the fleet's may fire a scrape and an evaluation later. These waits
    # suit intervals of a minute. With intervals of 15 s, each can be 75 s shorter.
    - matchers: ['alertname =~ "Rdmascope.*"', 'severity = critical']
      group_by: [instance]
      group_wait: 2m
    - matchers: ['alertname =~ "Rdmascope.*"']
      group_by: [instance]
      group_wait: 4m

# Each alert of a client's connection or target has the label `server`.
inhibit_rules:
  - source_matchers: ['alertname = RdmascopeServerInTrouble', 'severity = critical']
    target_matchers: ['alertname =~ "Rdmascope.*"', 'instance != ""']
    equal: [server]
  - source_matchers: ['alertname = RdmascopeServerInTrouble']
    target_matchers: ['alertname =~ "Rdmascope.*"', 'instance != ""', 'severity = warning']
    equal: [server]
  - source_matchers: ['alertname = RdmascopeClientInTrouble', 'severity = critical']
    target_matchers: ['alertname =~ "Rdmascope.*"', 'server != ""']
    equal: [instance]
  - source_matchers: ['alertname = RdmascopeClientInTrouble']
    target_matchers: ['alertname =~ "Rdmascope.*"', 'server != ""', 'severity = warning']
    equal: [instance]

receivers:
  - name: storage
