// The entry point of the worker that builds large segments.

import { serveWorkerRequests } from "../../workers/mod.ts";
import { buildSegment } from "../analysis/segment.ts";

serveWorkerRequests((args: Parameters<typeof buildSegment>) => buildSegment(...args));
