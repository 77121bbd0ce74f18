import { WikiError } from "../../core/mod.ts";
import type { CookieJar } from "../cookie.ts";
import { renderErrorNotice, renderHiddenField, renderInputField } from "../forms.ts";
import { renderHtml } from "../html.ts";
import { createUnauthenticatedPageResponse } from "../layout.ts";
import { type PageView, readForm } from "../request_context.ts";
import { createRedirect } from "../responses.ts";

/**
 * Responds to a request that failed authentication with the sign-in form. It deletes the token cookie, because an
 * invalid token is rejected even from a local client that needs no token.
 */
export function createSignInResponse(request: Request, cookieJar: CookieJar, error: WikiError): Response {
  // A form's URL may accept only POST, so the browser returns to the page that contained the form.
  const returnUrl = URL.parse(request.method === "POST" ? request.headers.get("referer") ?? "" : request.url);
  const hasToken = cookieJar.readCookie("token") !== undefined;
  const message = hasToken ? "your token is no longer accepted" : error.details.reason as string | undefined;
  return createUnauthenticatedPageResponse(request, {
    ...createSignInView(returnUrl ? returnUrl.pathname + returnUrl.search : "/", message),
    status: 401,
    cookies: hasToken ? cookieJar.formatDeletions() : [],
  });
}

export async function submitSignInForm(
  request: Request,
  cookieJar: CookieJar,
  verifyToken: (token: string) => void,
): Promise<Response> {
  const { token = "", next = "/" } = await readForm(request);
  try {
    verifyToken(token.trim());
  } catch (error) {
    if (!(error instanceof WikiError)) throw error;
    return createUnauthenticatedPageResponse(request, { ...createSignInView(next, error.message), status: 401 });
  }
  // Accept only a same-origin path: browsers resolve "//host" and "/\host" to another origin.
  return createRedirect(/^\/(?![/\\])[!-~]*$/.test(next) ? next : "/", [
    cookieJar.formatSetCookie("token", token.trim()),
  ]);
}

export function submitSignOutForm(request: Request, cookieJar: CookieJar): Response {
  const response = createRedirect("/", cookieJar.formatDeletions());
  // Browsers send `Sec-Fetch-Site`, and accept `Clear-Site-Data`, only in a secure context.
  if (request.headers.has("sec-fetch-site")) response.headers.set("clear-site-data", '"cache"');
  return response;
}

/**
 * Keeps a signed-in user's `response` out of the browser's cache, from which Back would display it after sign-out.
 * Embedded images are exempt: `Sec-Fetch-Dest` implies a secure context, where sign-out clears the cache.
 */
export function disableCaching(request: Request, response: Response): Response {
  if (request.headers.get("sec-fetch-dest") !== "image") response.headers.set("cache-control", "no-store");
  return response;
}

/** Creates the sign-in form, which redirects to `next` on success. */
export function createSignInView(next = "/", errorMessage?: string): PageView {
  const main = renderHtml`<form class="box stack" method="post" action="/signin">
    <h1>Sign in</h1>
    ${renderErrorNotice(errorMessage)}${renderHiddenField("next", next)}
    ${
      renderInputField(
        "Token",
        "token",
        "",
        renderHtml`type="password" required autofocus autocomplete="current-password"`,
      )
    }
    <button class="primary">Sign in</button>
    <p class="muted">The operator of this wiki creates a token with <code>wiki token add NAME</code>.</p>
  </form>`;
  return { title: "Sign in", main };
}
