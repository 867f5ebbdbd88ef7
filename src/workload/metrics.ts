// Coder's programs serve metrics on loopback unless they are told otherwise, and Prometheus cannot scrape that.
import type { ContainerPort, EnvVar } from "kubernetes-types/core/v1.js";
import { listensOn, PROMETHEUS_ENABLE } from "./startup/checks.ts";
import { option, type Settings } from "./startup/settings.ts";

const ADDRESS = option("prometheus-address");
const DEFAULT_PORT = 2112;

/** What to add to a container with these settings. The port has the name that it has in Coder's Helm charts. */
export function metricsFor(settings: Settings): { env: EnvVar[]; ports: ContainerPort[] } {
  if (!settings.on(PROMETHEUS_ENABLE)) return { env: [], ports: [] };
  const given = settings.get(ADDRESS);
  const ours = `0.0.0.0:${DEFAULT_PORT}`;
  const address = given ? (given.value ?? "") : ours;
  const containerPort = Number(/:(\d{1,5})$/.exec(address)?.[1]);
  const isReachable = containerPort > 0 && containerPort <= 65_535 && listensOn(containerPort)(address);
  return {
    env: given ? [] : [{ name: ADDRESS.env, value: ours }],
    ports: isReachable ? [{ name: "prometheus-http", containerPort, protocol: "TCP" }] : [],
  };
}
