# SPDX-License-Identifier: MIT
# xeprobe's daemon on every node. Build the image with the Containerfile, and name it below.
apiVersion: v1
kind: Namespace
metadata:
  name: xeprobe
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: xeprobe
  namespace: xeprobe
  labels:
    app.kubernetes.io/name: xeprobe
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: xeprobe
  template:
    metadata:
      labels:
        app.kubernetes.io/name: xeprobe
    spec:
      # It reads the files and libraries of other pods' processes, in /proc.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        # With Intel's rules for Node Feature Discovery:
        # intel.feature.node.kubernetes.io/gpu: "true"
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: xeprobe
          image: localhost/xeprobe:0.2.0
          command: [/usr/bin/xeprobe]
          # The pod's own address. Where pods have only IPv6, write "[::]:9477".
          args: [daemon, --metrics, ":9477"]
          env:
            - name: XEPROBE_CACHE
              value: "off"
          ports:
            - name: metrics
              containerPort: 9477
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN # eBPF, the hooks in the drivers, and uprobes
                - SYS_PTRACE # other users' fdinfo and memory maps
                - DAC_READ_SEARCH # their loaders
                - SYS_NICE # keeping up when all CPUs are busy
                - SETUID # with these three, what parses others' input runs as nobody,
                - SETGID
                - KILL # and can be stopped
            # The usual profiles forbid /sys/fs/bpf and other containers' processes.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 1Gi
          readinessProbe:
            httpGet:
              path: /metrics
              port: metrics
            timeoutSeconds: 5
          volumeMounts:
            - name: pins
              mountPath: /sys/fs/bpf
            - name: state
              mountPath: /run/xeprobe-daemon
            - name: agents
              mountPath: /run/xeprobe
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: pins
          hostPath:
            path: /sys/fs/bpf
            type: Directory
        - name: state
          hostPath:
            path: /run/xeprobe-daemon
            type: DirectoryOrCreate
        - name: agents
          hostPath:
            path: /run/xeprobe
            type: DirectoryOrCreate
        - name: tmp
          emptyDir: {}
