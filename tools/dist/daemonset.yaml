# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs the service on each node. Put the name of your copy of `make image` under `image`.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmascope
  namespace: kube-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rdmascope}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rdmascope}
    spec:
      # The host's mount points are those of its first process.
      hostPID: true
      # The counters of a RoCE port are those of its network device.
      hostNetwork: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      # A node that has been tainted for a fault is the one to watch.
      tolerations: [{operator: Exists}]
      containers:
        - name: rdmascope
          image: rdmascope:@VERSION@
          args: [export, --listen, ":9743", --socket, /run/rdmascope/socket, --record, /var/lib/rdmascope, --cgroups]
          ports: [{name: metrics, containerPort: 9743}]
          # It loads BPF programs, and reads /proc of the host's processes, which AppArmor's default profile forbids.
          securityContext: {privileged: true, readOnlyRootFilesystem: true}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 30
          volumeMounts:
            - {name: socket, mountPath: /run/rdmascope}
            - {name: recording, mountPath: /var/lib/rdmascope}
            - {name: pod-names, mountPath: /var/log/pods, readOnly: true}
      volumes:
        - {name: socket, hostPath: {path: /run/rdmascope, type: DirectoryOrCreate}}
        - {name: recording, hostPath: {path: /var/lib/rdmascope, type: DirectoryOrCreate}}
        - {name: pod-names, hostPath: {path: /var/log/pods, type: Directory}}
