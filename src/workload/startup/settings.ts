// Reads Coder's settings from a container, as Coder's command line does: a flag wins over a variable.
import type { SyncRequest } from "../../kube/protocol.ts";
import { type ContainerSettings, type Environment, expand, resolveEnvironment } from "../environment.ts";

/** One of Coder's options. */
export interface Option {
  flag: string;
  env: string;
  short?: string;
  /** Its flag takes a value only after `=`. */
  isSwitch?: boolean;
}

/** Most variables are named after their flags. */
export function option(flag: string, more: Partial<Option> = {}): Option {
  return { flag, env: `CODER_${flag.toUpperCase().replaceAll("-", "_")}`, ...more };
}

export function switchOption(flag: string, more: Partial<Option> = {}): Option {
  return option(flag, { ...more, isSwitch: true });
}

export interface Setting {
  /** How it was set, for messages: such as `--tag`, or `CODER_ADDRESS (from Secret settings)`. */
  name: string;
  /** Undefined if only the kubelet knows it. It may be secret, so it never goes into a message. */
  value: string | undefined;
}

/** Go's spellings. Undefined for any other text. */
export function parseSwitch(value: string | undefined): boolean | undefined {
  if (/^(1|t|T|true|TRUE|True)$/.test(value ?? "")) return true;
  return /^(0|f|F|false|FALSE|False)$/.test(value ?? "") ? false : undefined;
}

export class Settings {
  readonly environment: Environment;
  readonly args: readonly string[];

  constructor(request: SyncRequest, container: ContainerSettings) {
    this.environment = resolveEnvironment(request, container);
    // An argument whose value is unknown keeps its references, so that the flag in front of them is still seen.
    this.args = (container.args ?? []).map((argument) => expand(argument, this.environment) ?? argument);
  }

  /** Undefined if the option is not set. Coder reads an empty variable as not set. */
  get(wanted: Option): Setting | undefined {
    return this.#flag(wanted) ?? this.variable(wanted.env);
  }

  variable(name: string): Setting | undefined {
    const { value, source } = this.environment.get(name) ?? { value: "" };
    return value === "" ? undefined : { name: source ? `${name} (from ${source})` : name, value };
  }

  /** The setting, if it turns a switch on. */
  on(wanted: Option): Setting | undefined {
    const setting = this.get(wanted);
    return parseSwitch(setting?.value) ? setting : undefined;
  }

  /** The setting, if it turns a switch off. */
  off(wanted: Option): Setting | undefined {
    const setting = this.get(wanted);
    return parseSwitch(setting?.value) === false ? setting : undefined;
  }

  /** The setting, if its value is known and fails the test. */
  failing(wanted: Option, test: (value: string) => boolean): Setting | undefined {
    const setting = this.get(wanted);
    const value = setting?.value;
    return value === undefined || this.#awaitsKubelet(value) || test(value) ? undefined : setting;
  }

  /** The kubelet expands the container's own variables, ours among them, and those that it adds for Services. */
  #awaitsKubelet(value: string): boolean {
    return [...value.matchAll(/\$\((\w+)\)/g)].some(
      ([, name = ""]) => this.environment.has(name) || /_(POD_IP|POD_UID|SERVICE_HOST|PORT)(_|$)/.test(name),
    );
  }

  #flag({ flag, short, isSwitch }: Option): Setting | undefined {
    const found = this.args.flatMap((argument, index) => {
      const name = short && argument.startsWith(`-${short}`) ? `-${short}` : `--${flag}`;
      if (argument === name) return { name, value: isSwitch ? "true" : (this.args[index + 1] ?? "") };
      if (argument.startsWith(`${name}=`)) return { name, value: argument.slice(name.length + 1) };
      return name === `-${short}` ? { name, value: argument.slice(name.length) } : [];
    });
    return found.at(-1);
  }
}
