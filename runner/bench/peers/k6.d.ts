// The part of k6's API that search.ts uses.

declare const __ENV: Record<string, string>;
declare const __VU: number;
declare function open(path: string): string;

declare module "k6" {
  export function check<T>(value: T, checks: Record<string, (value: T) => boolean>): boolean;
}

declare module "k6/http" {
  export interface Response {
    status: number;
    json(selector?: string): unknown;
  }
  export function get(url: string, parameters: { headers: Record<string, string> }): Response;
}
