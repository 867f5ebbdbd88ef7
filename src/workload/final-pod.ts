// Mistakes that show only in the finished pod, where the spec's parts meet ours. Which of ours a pod has depends on
// its control plane and on the service's settings, so the spec alone cannot tell.
import type { Container, PodSpec } from "kubernetes-types/core/v1.js";
import { DEPLOYMENTS } from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import { PROBES } from "./pod-checks.ts";

function repeats<T>(values: readonly (T | undefined)[]): T[] {
  const seen = new Set<T>();
  const again = values.filter((value) => value !== undefined && seen.size === seen.add(value).size);
  return [...new Set(again as T[])];
}

function containerFaults(container: Container, { hostNetwork }: PodSpec): string[] {
  const { ports = [], volumeMounts = [], securityContext: security } = container;
  const portNames = ports.map(({ name }) => name);
  const lostProbes = PROBES.flatMap((probe) => {
    const { port } = container[probe]?.httpGet ?? container[probe]?.tcpSocket ?? {};
    const isLost = typeof port === "string" && !portNames.includes(port);
    return isLost ? [`no port named ${port}, which its ${probe} calls`] : [];
  });
  return [
    ...repeats(portNames).map((name) => `two ports named ${name}`),
    ...repeats(ports.map(({ containerPort }) => containerPort)).map((port) => `port ${port} twice`),
    ...repeats(volumeMounts.map(({ mountPath }) => mountPath)).map((path) => `two mounts at ${path}`),
    ...lostProbes,
    ...ports
      .filter(({ containerPort, hostPort }) => hostNetwork && hostPort && hostPort !== containerPort)
      .map(({ containerPort }) => `another hostPort for port ${containerPort}, which hostNetwork forbids`),
    ...(security?.privileged && security.allowPrivilegeEscalation === false
      ? ["privileged without allowPrivilegeEscalation"]
      : []),
  ].map((fault) => `container ${container.name} would have ${fault}`);
}

function podFaults(pod: PodSpec): string[] {
  const { containers, initContainers = [], volumes = [], hostAliases = [] } = pod;
  const all = [...containers, ...initContainers];
  const hostPorts = containers
    .flatMap(({ ports = [] }) => ports)
    .map(({ containerPort, hostPort, hostIP, protocol = "TCP" }) => {
      const port = hostPort || (pod.hostNetwork && containerPort);
      return port ? `${hostIP ? `${hostIP}:` : ""}${port}/${protocol}` : undefined;
    });
  const taken = (what: string) => (name: string) => `coder-sync adds a ${what} named ${name}; rename yours`;
  return [
    ...repeats(all.map(({ name }) => name)).map(taken("container")),
    ...repeats(volumes.map(({ name }) => name)).map(taken("volume")),
    ...repeats(hostPorts).map((port) => `the node's port ${port} would be used twice`),
    ...hostAliases
      .flatMap(({ hostnames = [] }) => hostnames)
      .filter((name) => name !== name.toLowerCase())
      .map((name) => `the host alias ${name} must be in lower case`),
    ...all.flatMap((container) => containerFaults(container, pod)),
  ];
}

/** Each as `field: complaint`. The API server would refuse such a Deployment, or its pods would never be ready. */
export function finalPodFaults(children: readonly Manifest[]): string[] {
  return children
    .filter(({ kind }) => kind === DEPLOYMENTS.kind)
    .flatMap(({ metadata, spec }) =>
      podFaults((spec as { template: { spec: PodSpec } }).template.spec).map(
        (fault) => `spec: in Deployment ${metadata.name}, ${fault}`,
      ),
    );
}
