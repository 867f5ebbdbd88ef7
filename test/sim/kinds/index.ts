// One module for each kind that owns things in Coder. `provisioner.ts` says what the fields mean.
import { provisioner } from "./provisioner.ts";

export const KINDS = [provisioner];
