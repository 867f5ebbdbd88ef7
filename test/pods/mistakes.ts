// Pod settings with one mistake each, and the start of the message that names it.
const pod = (spec) => ({ podTemplate: { spec } });
const sidecar = (more) => pod({ containers: [{ name: "side", image: "side:1", ...more }] });
const AT = "spec.podTemplate.spec";
const SIDE = `${AT}.containers[0]`;

export const MISTAKES = [
  [{ resources: { request: { cpu: 1 } } }, "spec.resources.request: unknown field; did you mean requests?"],
  [{ resources: { limits: { memroy: "1Gi" } } }, "spec.resources.limits.memroy: unknown resource"],
  [
    { resources: { requests: { cpu: 2 }, limits: { cpu: "1500m" } } },
    "spec.resources.requests.cpu: is above",
  ],
  [{ tolerations: [{ key: "a", effect: "NoShedule" }] }, "spec.tolerations[0].effect: must be one of"],
  [{ tolerations: [{ key: "a", value: true }] }, "spec.tolerations[0].value: must be text"],
  [
    { affinity: { podAntiAfinity: {} } },
    "spec.affinity.podAntiAfinity: unknown field; did you mean podAntiAffinity?",
  ],
  [
    { topologySpreadConstraints: [{ maxSkew: 1, topologyKey: "a" }] },
    "spec.topologySpreadConstraints[0].whenUnsatisfiable: is required",
  ],
  [
    { volumes: [{ name: "v", configmap: { name: "a" } }] },
    "spec.volumes[0].configmap: unknown field; did you mean configMap?",
  ],
  [{ volumes: [{ name: "v", secret: { name: "a" } }] }, "spec.volumes[0].secret.name: unknown field"],
  [
    { volumes: [{ name: "v", configMap: { name: "a", defaultMode: 644 } }] },
    "spec.volumes[0].configMap.defaultMode: must be from",
  ],
  [{ volumeMounts: [{ name: "v", mountPath: "/v" }] }, "spec.volumeMounts[0].name: names none"],
  [{ securityContext: { fsGroup: 1 } }, "spec.securityContext.fsGroup: unknown field in Kubernetes"],
  [
    { securityContext: { privileged: true } },
    "spec.securityContext.privileged: needs allowPrivilegeEscalation",
  ],
  [
    { podSecurityContext: { runAsUser: "1000" } },
    "spec.podSecurityContext.runAsUser: must be a whole number",
  ],
  [{ podAnnotations: { "a b": "c" } }, 'spec.podAnnotations: "a b" is not a valid name'],
  [
    { extraEnv: [{ name: "A", valueFrom: { secretRef: { name: "a" } } }] },
    "spec.extraEnv[0].valueFrom.secretRef: unknown field",
  ],
  [
    { extraEnv: [{ name: "A", valueFrom: { fieldRef: { fieldPath: "status.podIp" } } }] },
    "spec.extraEnv[0].valueFrom.fieldRef.fieldPath: must be",
  ],
  [{ podTemplate: { containers: [] } }, "spec.podTemplate.containers: unknown field"],
  [
    { podTemplate: { metadata: { name: "a" } } },
    "spec.podTemplate.metadata.name: only labels and annotations",
  ],
  [
    { podTemplate: { metadata: { labels: { "app.kubernetes.io/name": "a" } } } },
    "spec.podTemplate.metadata.labels: app.kubernetes.io/name selects",
  ],
  [
    pod({ priorityClassname: "a" }),
    `${AT}.priorityClassname: unknown field; did you mean priorityClassName?`,
  ],
  [pod({ hostAliases: { ip: "a" } }), `${AT}.hostAliases: must be a list`],
  [pod({ containers: ["side"] }), `${SIDE}: must be an object`],
  [pod({ containers: [{ name: "codr" }] }), `${SIDE}.image: is required, unless the name is`],
  [pod({ restartPolicy: "Never" }), `${AT}.restartPolicy: must be one of Always`],
  [pod({ serviceAccountName: "a" }), `${AT}.serviceAccountName: set it in spec.serviceAccount.name`],
  [pod({ volumes: [{ name: "coder-ca", emptyDir: {} }] }), `${AT}.volumes[0].name: must be used once`],
  [
    pod({ initContainers: [{ name: "a", image: "a", restartPolicy: "always" }] }),
    `${AT}.initContainers[0].restartPolicy: must be one of`,
  ],
  [sidecar({ env: [{ name: "A", value: 5432 }] }), `${SIDE}.env[0].value: must be text; put it in quotes`],
  [sidecar({ envFrom: [{ prefix: "A" }] }), `${SIDE}.envFrom[0]: needs exactly one of`],
  [
    sidecar({ resources: { limits: { memory: "1GB" } } }),
    `${SIDE}.resources.limits.memory: must be a quantity`,
  ],
  [sidecar({ readinessProbe: { periodSeconds: 1 } }), `${SIDE}.readinessProbe: needs exactly one of`],
  [sidecar({ readinessProbe: { httpGet: { port: "80" } } }), `${SIDE}.readinessProbe.httpGet.port: must be`],
  [
    sidecar({ ports: [{ containerPort: 53 }, { containerPort: 53, protocol: "UDP" }] }),
    `${SIDE}.ports[1].containerPort: is used twice`,
  ],
  [pod({ dnsPolicy: "None" }), `${AT}.dnsConfig: is required`],
  [pod({ hostAliases: [{ ip: "git.test", hostnames: ["git"] }] }), `${AT}.hostAliases[0].ip: must be an IP`],
  [
    { podSecurityContext: { seccompProfile: { type: "Localhost" } } },
    "spec.podSecurityContext.seccompProfile.localhostProfile: is required",
  ],
  [
    { volumeMounts: [{ name: "v", mountPath: "/v", subPath: "/a" }] },
    "spec.volumeMounts[0].subPath: must be",
  ],
  [
    { volumes: [{ name: "v", configMap: { name: "a", items: [{ key: "a", path: "a/../b" }] } }] },
    "spec.volumes[0].configMap.items[0].path: must be",
  ],
  [
    sidecar({
      ports: [{ name: "web", containerPort: 80 }, { name: "web", containerPort: 81 }, { containerPort: 82 }],
    }),
    `${SIDE}.ports[1].name: is used twice`,
  ],
  [sidecar({ ports: [{ containerPort: 80, hostPort: 80_800 }] }), `${SIDE}.ports[0].hostPort: must be from`],
  [sidecar({ image: "side:1 " }), `${SIDE}.image: must be`],
  [
    sidecar({ livenessProbe: { tcpSocket: { port: 80 }, successThreshold: 3 } }),
    `${SIDE}.livenessProbe.successThreshold: must be 1`,
  ],
  [
    sidecar({ startupProbe: { grpc: { port: 80 }, periodSeconds: -1 } }),
    `${SIDE}.startupProbe.periodSeconds: must be from`,
  ],
  [
    sidecar({ lifecycle: { preStop: { exec: { command: [] } } } }),
    `${SIDE}.lifecycle.preStop.exec.command: needs`,
  ],
  [sidecar({ securityContext: { runAsUser: -1 } }), `${SIDE}.securityContext.runAsUser: must be from`],
  [
    sidecar({ env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "a", key: "a b" } } }] }),
    `${SIDE}.env[0].valueFrom.configMapKeyRef.key: must be`,
  ],
  [
    sidecar({ volumeMounts: [{ name: "v", mountPath: "/v", subPath: "a", subPathExpr: "b" }] }),
    `${SIDE}.volumeMounts[0]: cannot have both`,
  ],
  [pod({ hostname: "a.test" }), `${AT}.hostname: must be`],
  [
    pod({ hostAliases: [{ ip: "192.0.2.1", hostnames: ["git.test:22"] }] }),
    `${AT}.hostAliases[0].hostnames[0]: must be`,
  ],
  [pod({ dnsConfig: { nameservers: ["dns.test"] } }), `${AT}.dnsConfig.nameservers[0]: must be an IP`],
  [pod({ tolerations: [{ key: "pool=builds" }] }), `${AT}.tolerations[0].key: must be`],
  [
    pod({ tolerations: [{ key: "a", tolerationSeconds: 5 }] }),
    `${AT}.tolerations[0].tolerationSeconds: needs`,
  ],
  [sidecar({ constructor: 1 }), `${SIDE}.constructor: unknown field`],
];
