import { startCluster, startServer } from "ruddle";
import * as vitest from "vitest";
import job from "./job.js";

job(vitest, { startCluster, startServer });
