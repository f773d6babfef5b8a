// An OPC UA server on loopback. Usage: node opcua_server.mjs PEERS_DIR SETTINGS_JSON
// Each line of the standard input is [COMMAND, ARGUMENT] as JSON, and is answered with the line "done".
import { createRequire } from "node:module";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const ua = createRequire(`${process.argv[2]}/`)("node-opcua");
const settings = JSON.parse(process.argv[3]);

const certificates = new ua.OPCUACertificateManager({
  rootFolder: settings.pki,
  automaticallyAcceptUnknownCertificate: false,
});
const server = new ua.OPCUAServer({
  host: "127.0.0.1",
  hostname: "127.0.0.1",
  port: settings.port,
  serverInfo: { applicationUri: "urn:server" },
  serverCertificateManager: certificates,
  userCertificateManager: certificates,
  certificateFile: settings.certificate,
  privateKeyFile: settings.key,
  securityModes: [ua.MessageSecurityMode[settings.users ? "SignAndEncrypt" : "None"]],
  securityPolicies: settings.users ? [ua.SecurityPolicy.Basic256Sha256] : [ua.SecurityPolicy.None],
  allowAnonymous: !settings.users,
  userManager: { isValidUser: (name, password) => settings.users?.[name] === password },
});
const sessions = new Set();
server.on("create_session", (session) => sessions.add(session));
server.on("session_closed", (session) => sessions.delete(session));
await server.initialize();
const space = server.engine.addressSpace;
const namespace = space.getOwnNamespace();

/** The path "Mill/Flow" is the node ns=1;s=Mill/Flow, named Flow, in the folder Mill. */
function place(path) {
  const names = path.split("/");
  const browseName = names.pop();
  const above = names.join("/");
  const parent = above ? (namespace.findNode(`s=${above}`) ?? addFolder(above)) : space.rootFolder.objects;
  return { organizedBy: parent, browseName, nodeId: `s=${path}` };
}

const addFolder = (path) => namespace.addObject({ ...place(path), typeDefinition: "FolderType" });

const busy = (subscription) =>
  subscription.hasUncollectedMonitoredItemNotifications ||
  subscription.hasPendingNotifications ||
  subscription.sentNotificationMessageCount > 0;

const commands = {
  add(variables) {
    for (const { path, type = "Double", unit, rank = -1 } of variables) {
      // With no least sampling interval, each change is reported.
      const options = { ...place(path), dataType: type, valueRank: rank, minimumSamplingInterval: 0 };
      const variable = namespace.addVariable(options);
      if (!unit) continue;
      const value = { dataType: "ExtensionObject", value: ua.makeEUInformation("C62", unit, unit) };
      namespace.addVariable({ propertyOf: variable, browseName: "EngineeringUnits", dataType: "EUInformation", value });
    }
  },
  write(samples) {
    for (const [path, milliseconds, value, status] of samples) {
      const dataType = { number: "Double", boolean: "Boolean", string: "String" }[typeof value];
      const stamp = new Date(milliseconds ?? Date.now());
      namespace.findNode(`s=${path}`).setValueFromSource({ dataType, value }, ua.StatusCodes[status], stamp);
    }
  },
  listen: () => server.start(),
  /** Waits until the clients have acknowledged all that there is to report. */
  async settle() {
    const subscriptions = () => [...sessions].flatMap((session) => session.publishEngine.subscriptions);
    do await sleep(10);
    while (subscriptions().some(busy));
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [command, argument] = JSON.parse(line);
  await commands[command](argument);
  process.stdout.write("\ndone\n");
}
process.exit();
