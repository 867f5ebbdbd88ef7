// A request takes several times its size in memory until it is answered, so a replica holds only so many bytes at once.
import { RetryQueue } from "../coder/retry-queue.ts";

const KIB = 1024;
const MIB = 1024 * KIB;
/** Metacontroller builds the whole request anew for each try, so refused requests are asked back at this rate. */
const RETRIED_BYTES_PER_SECOND = 8 * MIB;
const LONGEST_RETRY_MS = 60_000;

function sizeClass(largestBytes: number, freeBytes: number) {
  return { largestBytes, freeBytes, retries: new RetryQueue(LONGEST_RETRY_MS) };
}

export type Reservation =
  { release: () => void; retryAfterSeconds?: undefined } | { retryAfterSeconds: number };

/** Requests compete only with others of about their size, so that large ones never keep small ones out. */
export class BytesInFlight {
  readonly #smaller = [sizeClass(256 * KIB, 16 * MIB), sizeClass(4 * MIB, 16 * MIB)];
  readonly #largest: ReturnType<typeof sizeClass>;

  constructor(bodyLimitBytes: number) {
    this.#largest = sizeClass(bodyLimitBytes, bodyLimitBytes);
  }

  reserve(bytes: number): Reservation {
    const room = this.#smaller.find(({ largestBytes }) => bytes <= largestBytes) ?? this.#largest;
    if (bytes > room.freeBytes)
      return {
        retryAfterSeconds: room.retries.nextTurn(Date.now(), (1000 * bytes) / RETRIED_BYTES_PER_SECOND),
      };
    room.freeBytes -= bytes;
    return { release: () => void (room.freeBytes += bytes) };
  }
}
