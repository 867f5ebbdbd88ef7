import { rootCertificates } from "node:tls";
import { beforeAll, expect, test } from "vitest";
import { MAX_CHILD_BYTES } from "../../src/controller/child-size.ts";
import { findCondition } from "../../src/kube/conditions.ts";
import { testCertificate } from "../fake-coder/index.ts";
import type { RunningCoder } from "./support/cluster.ts";
import { createLargePools, refusedForRoom, syncErrors } from "./support/large-objects.ts";
import { coderObject, connect, credential, provisioner } from "./support/objects.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

let coder: RunningCoder;

// With this limit, a replica has room for one request with four Secrets of 1 MiB.
describeCluster("Large objects", { env: { BODY_LIMIT_BYTES: `${8 * 1024 * 1024}` } }, () => {
  beforeAll(async () => {
    coder = await cluster.startCoder({ latencyMs: 100 });
    await connect(cluster, "team", coder);
  });

  test("a CA bundle of 265 kB works", async () => {
    const { api } = cluster;
    const tls = await testCertificate();
    const secure = await cluster.startCoder({ tls });
    let bundle = tls.ca;
    for (let index = 0; bundle.length < 265_000; index++)
      bundle += `\n${rootCertificates[index % rootCertificates.length]}`;
    const metadata = { namespace: "team", name: "roots" };
    await api.create({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { "ca.crt": bundle } });
    await api.create(credential("team", "secure-token", { token: secure.token }, secure.url));
    const external = {
      url: secure.url,
      tokenSecretRef: { name: "secure-token" },
      caBundleRef: { name: "roots" },
    };
    await api.create(coderObject("CoderControlPlane", "team", "secure", { external }));
    const pool = await api.create(provisioner("team", "trusting", { controlPlaneRef: { name: "secure" } }));
    await cluster.until(pool, "Ready");
  });

  test("a Deployment past the limit stalls its pool, and one at the limit is stored", async () => {
    const withBytes = (bytes) => ({ extraEnv: [{ name: "LARGE", value: "x".repeat(bytes) }] });
    const pool = await cluster.api.create(provisioner("team", "long", withBytes(270_000)));
    const { message } = findCondition(await cluster.until(pool, "Stalled", "ChildTooLarge"), "Stalled")!;
    const excess = Number(/would take (\d+) bytes/.exec(message!)![1]) - MAX_CHILD_BYTES;
    await cluster.api.patch(pool, { spec: withBytes(270_000 - excess) });
    await cluster.until(pool, "Ready");
  });

  test("large requests that find no room are repeated without an event, while a small pool becomes Ready", async () => {
    await connect(cluster, "large", coder);
    const [first] = await createLargePools(cluster, "large", coder, { pools: 4, secrets: 4 });
    await waitFor("a request to be refused", () => refusedForRoom(cluster));
    await cluster.until(await cluster.api.create(provisioner("team", "small")), "Ready");
    await cluster.until(first!, "Ready");
    expect(await syncErrors(cluster, "large")).toEqual([]);
  });
});
