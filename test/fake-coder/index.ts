// A Coder with state, which also remembers who made each thing.
//
//   const fake = new FakeCoder({ clock, random });  // licensed; fake.token is an owner's, fake.organization the default
//   const transport = fakeTransport({ "https://coder.test": fake }, clock);  // in process; one fake may have many origins
//   const { url, close } = await fake.listen({ tls: await testCertificate() });  // or over real HTTP(S)
//   fake.person.createKey("theirs");  // what somebody does in Coder behind our back
//   fake.inject({ method: "POST", path: "/provisionerkeys" }, { type: "lose-answer" }, { times: 1 });
//
// Then look at fake.keys (and proxies, providers, mcpServers), fake.changes, fake.requests and fake.secrets.
// fake.settings switches the behaviours that differ between Coder's releases. fake.handle() answers without faults.
export { fakeLicense } from "./api/deployment.ts";
export { type TestCertificate, testCertificate } from "./certificate.ts";
export { FakeCoder, type FakeCoderOptions } from "./fake-coder.ts";
export type { Fault, FaultChooser, Injection, Matcher } from "./faults.ts";
export type { ListenOptions, Listener } from "./listen.ts";
export type { LoggedRequest, TaggedRequest } from "./request.ts";
export type { Settings } from "./settings.ts";
export type * from "./things.ts";
export { fakeTransport, tagRequests } from "./transport.ts";
