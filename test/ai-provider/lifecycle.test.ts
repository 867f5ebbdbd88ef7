import { describeConsent } from "./common/consent.ts";
import { describeDeletion, describeTakeOver } from "./common/endings.ts";
import { describeOwnership } from "./common/ownership.ts";
import { describeUpdates } from "./common/updates.ts";
import { subject } from "./subject.ts";

describeOwnership(subject);
describeUpdates(subject);
describeConsent(subject);
describeDeletion(subject);
describeTakeOver(subject);
