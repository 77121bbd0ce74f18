import { findElement } from "./dom.ts";

/** Identifies the wiki and the user that this page was rendered for. Undefined on an unauthenticated page. */
export const OWNER_ID = document.body.dataset.owner;

/**
 * Reloads this page when another tab shows that its user has signed out, or that another user has signed in. A sign-in
 * form that replaced a refused page continues to that page when another tab shows a signed-in user.
 */
export function initSessionSync(): void {
  const channel = new BroadcastChannel("owner");
  const nextUrl = findElement<HTMLInputElement>('form[action="/signin"] [name=next]')?.value;
  channel.onmessage = ({ data: ownerId }) => {
    if (ownerId === OWNER_ID) return;
    if (OWNER_ID) location.reload();
    // At `/signin` the user may be changing accounts. Elsewhere this document may be the response to a POST, which a
    // reload would repeat.
    else if (nextUrl?.startsWith("/") && location.pathname.split("/")[1] !== "signin") {
      location.replace(location.origin + nextUrl);
    }
  };
  if (OWNER_ID || nextUrl !== undefined) channel.postMessage(OWNER_ID);
}
