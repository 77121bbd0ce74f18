export { createServerDestination, createStoreDestination, type ImportDestination } from "./destination.ts";
export { importYandex } from "./import_yandex.ts";
export { parseYandexSlug, YandexApi, type YandexCredentials } from "./yandex_api.ts";
