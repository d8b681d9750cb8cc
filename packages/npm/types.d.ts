/** Directives of redis.conf, such as `{ maxmemory: '8mb' }`. */
export type Settings = Record<string, string | number>;

export interface Running {
  readonly host: string;
  readonly port: number;
  /** The address as client libraries take it, with the password if there is one. */
  readonly url: string;
  /** Ends the server and deletes its files. A second call does nothing. */
  stop(): Promise<void>;
}

export interface Server extends Running {
  /** Stops the server's clock, so that only `advanceClock` moves it. */
  freezeClock(): Promise<void>;
  /** Moves the clock forward, and resolves once the keys that fell due have expired. */
  advanceClock(milliseconds: number): Promise<void>;
  /** Lets the clock run on from what it shows. */
  resumeClock(): Promise<void>;
}

export interface Cluster extends Running {
  readonly ports: number[];
}

/** The path of the `ruddle` in this package. */
export const program: string;

/** Starts an empty server on a free port. It does not outlive this process. */
export function startServer(settings?: Settings): Promise<Server>;

/** Starts a Redis Cluster: three primaries, unless `primaries` or `replicas` say otherwise. */
export function startCluster(settings?: Settings): Promise<Cluster>;
