// The API's types. `check` generates them from proto/, and the bundle has no need of them.
export type { Cluster } from "./generated/millwatch/v1/bursts";
export type { Action_Verb, Alarm, Alarm_Priority, Event } from "./generated/millwatch/v1/events";
export type { OperatingMap } from "./generated/millwatch/v1/faults";
export type { Meter, Meter_Lines } from "./generated/millwatch/v1/meters";
export type { Particle } from "./generated/millwatch/v1/particles";
export type {
  AlarmPage,
  Outcome,
  Overview,
  Overview_Health,
  Overview_Stream,
  Picture,
  Report,
  Series,
  Structure,
  View,
  Waveform,
} from "./generated/millwatch/v1/views";
