export * from "./link_directory.ts";
export { CHECKOUT_PATH_FILE, mountCheckout } from "./checkout_mount.ts";
export { getFileStamp } from "./directory_snapshot.ts";
export * from "./location.ts";
export * from "./settings.ts";
