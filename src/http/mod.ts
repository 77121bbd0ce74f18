export * from "./app.ts";
export type { AccessConfig } from "./authenticator.ts";
export { PeerUidVerifier } from "./peer_user.ts";
export * from "./token_file.ts";
