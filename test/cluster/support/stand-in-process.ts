// The stand-in as a program, so that it runs, is limited and dies as Metacontroller does.
import { createServer } from "node:http";
import { systemClock } from "../../../src/coder/clock.ts";
import { httpCaller, Metacontroller } from "../../stand-in/index.ts";
import { ApiStore } from "./api-store.ts";
import { readKubeconfig } from "./kubernetes.ts";

const store = new ApiStore(readKubeconfig(process.env.KUBECONFIG!));
const metacontroller = new Metacontroller({
  store,
  clock: systemClock,
  call: httpCaller(),
  workers: Number(process.env.WORKERS),
  onSyncError: ({ kind, metadata }, message) => console.log(kind, metadata.namespace, metadata.name, message),
});

for (const kind of ["CompositeController", "DecoratorController"]) {
  const resource = await store.discover("metacontroller.k8s.io/v1alpha1", kind);
  const { items } = await store.watch(resource!, ({ type, object }) =>
    type === "DELETED" ? metacontroller.remove(object) : void metacontroller.add(object),
  );
  for (const controller of items) await metacontroller.add(controller);
}
await metacontroller.start();
for (const [controller, why] of metacontroller.failures) console.log(`${controller} is not running: ${why}`);

createServer((_, response) => response.end("ok")).listen(Number(process.env.HEALTH_PORT), "127.0.0.1");
