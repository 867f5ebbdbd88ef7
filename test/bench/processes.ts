// What the cluster's processes have cost, from Linux's /proc.
import { readFileSync } from "node:fs";
import type { Cluster } from "../cluster/support/cluster.ts";

const TICKS_PER_SECOND = 100;
const proc = (pid: number | string, file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8");

export type CpuSeconds = Record<string, number>;

export function cpuSecondsOf(pid: number): number {
  // The program's name comes first, in brackets, and may hold spaces.
  const [user, system] = proc(pid, "stat").split(") ").at(-1)!.split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

/** `harness` is this process: the fake Coder, the Service's balancer, the pods and the watches. */
export function cpuSeconds({ replicas, metacontroller }: Cluster): CpuSeconds {
  const children = proc(process.pid, `task/${process.pid}/children`).trim().split(" ").map(Number);
  const named = (name: string) => children.filter((pid) => proc(pid, "comm").trim() === name);
  const groups = {
    hooks: replicas.map(({ pid }) => pid!),
    metacontroller: [metacontroller.pid!],
    apiServer: named("kube-apiserver"),
    etcd: named("etcd"),
    harness: [process.pid],
  };
  return Object.fromEntries(
    Object.entries(groups).map(([name, pids]) => [
      name,
      pids.reduce((sum, pid) => sum + cpuSecondsOf(pid), 0),
    ]),
  );
}

export function cpuSince(before: CpuSeconds, cluster: Cluster): CpuSeconds {
  return Object.fromEntries(
    Object.entries(cpuSeconds(cluster)).map(([name, now]) => [name, now - before[name]!]),
  );
}

/** The most that any replica has held since it started, in millions of bytes. */
export function peakResidentMB({ replicas }: Cluster): number {
  const kibibytes = replicas.map(({ pid }) => Number(/VmHWM:\s*(\d+)/.exec(proc(pid!, "status"))![1]));
  return (Math.max(...kibibytes) * 1024) / 1e6;
}
