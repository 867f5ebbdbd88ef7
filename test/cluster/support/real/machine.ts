// What the real programs of one test file share: a folder, a network, and addresses on loopback.
import { randomInt } from "node:crypto";
import { delimiter, join } from "node:path";
import { PATH } from "../programs.ts";
import { type Env, Sandbox } from "../sandbox.ts";
import { Network } from "./network.ts";
import { installTools, TOOLS } from "./programs.ts";

/** Without these, Coder and Terraform call their makers. */
const NO_CALLING_OUT = {
  CODER_TELEMETRY_ENABLE: "false",
  CODER_UPDATE_CHECK: "false",
  CODER_DERP_SERVER_STUN_ADDRESSES: "disable",
  CODER_OAUTH2_GITHUB_DEFAULT_PROVIDER_ENABLE: "false",
  CHECKPOINT_DISABLE: "1",
};

export class Machine {
  readonly sandbox = new Sandbox({ forOtherUsers: true });
  readonly network = new Network(this.sandbox);
  // Pods listen on their rendered ports, so two runs at once must not share addresses.
  readonly #subnet = `127.${randomInt(1, 255)}.${randomInt(256)}`;
  #addresses = 0;
  #names = 0;

  newAddress(): string {
    if (this.#addresses === 254) throw new Error("This machine has no more pod addresses");
    return `${this.#subnet}.${++this.#addresses}`;
  }

  /** A name for a folder and a log, which no other process has. */
  newName(stem: string): string {
    return `${stem}-${++this.#names}`;
  }

  /** Every start of the real Coder gets these, on top of its own variables. */
  get coderEnv(): Env {
    return { ...NO_CALLING_OUT, ...this.network.envForGo, PATH: [join(TOOLS, "bin"), PATH].join(delimiter) };
  }
}

export async function startMachine(): Promise<Machine> {
  await installTools();
  const machine = new Machine();
  await machine.network.start();
  return machine;
}
