// The hook servers that coder-sync is compared with. Usage: baseline-hook.mjs children|record|constant PATH
//   children  answers each provisioner at once with the children that coder-sync would give it; PATH is the built service
//   record    saves a provisioner's sync request at PATH, and changes nothing
//   constant  parses the request, and answers with the JSON at PATH
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import Fastify from "fastify";

const [mode, path] = process.argv.slice(2);
const { HOST, PORT, METRICS_PORT, TLS_CERT_FILE, TLS_KEY_FILE } = process.env;

const later = (reply, seconds) => reply.code(429).header("retry-after", seconds).send({});

const modes = {
  async children(app) {
    const { provisioner } = await import(`${path}/hooks/provisioner/index.js`);
    const { DEFAULT_POLICY } = await import(`${path}/src/controller/hook.js`);
    const data = { key: btoa("k".repeat(43)), "key-url": btoa("http://coder.test") };
    app.post("/hooks/coderprovisioners/customize", async () => ({ relatedResources: [] }));
    app.post("/hooks/coderprovisioners/sync", async ({ body: { parent } }) => {
      const [secret, ...others] = provisioner.preview(parent, [], DEFAULT_POLICY).children;
      return { status: { fence: { revision: 0 } }, children: [{ ...secret, data }, ...others] };
    });
  },
  async record(app) {
    app.post("/hooks/coderprovisioners/sync", ({ body }, reply) => {
      writeFileSync(`${path}.${PORT}`, JSON.stringify(body));
      renameSync(`${path}.${PORT}`, path);
      later(reply, 3600);
    });
  },
  async constant(app) {
    const answer = JSON.parse(readFileSync(path, "utf8"));
    app.post("/hooks/coderprovisioners/sync", async () => answer);
  },
};

const app = Fastify({ https: { cert: readFileSync(TLS_CERT_FILE), key: readFileSync(TLS_KEY_FILE) } });
await modes[mode](app);
// The other controllers stay installed. Neither answer makes Metacontroller write anything.
app.post("/hooks/:name/:action", ({ body, params }, reply) => {
  if (params.action === "customize") reply.send({ relatedResources: [] });
  else if (body.object?.kind === "CoderProvisioner") reply.send({});
  else later(reply, 3600);
});
await app.listen({ host: HOST, port: Number(PORT) });
await Fastify()
  .get("/readyz", async () => "ok")
  .listen({ host: HOST, port: Number(METRICS_PORT) });
