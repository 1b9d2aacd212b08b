// Sends the searches in the file that PLAN names, in turn, and checks the hits of each answer.
import { check } from "k6";
import { get, type Response } from "k6/http";

interface Plan {
  scenario: object;
  searches: { url: string; authorization: string }[];
}

interface Page {
  items: { message: { id: unknown } }[];
}

const PAGE_SIZE = 20;
const plan: Plan = JSON.parse(open(__ENV.PLAN));
const searches = plan.searches.map(({ url, authorization }) => ({
  url,
  parameters: { headers: { authorization } },
}));

export const options = {
  scenarios: { search: plan.scenario },
  thresholds: { checks: ["rate==1"], dropped_iterations: ["count==0"] },
  // Tags would make a time series of each URL, which only slows k6 down.
  systemTags: [],
};

function idsOf(response: Response): unknown[] {
  if (__ENV.READING === "ids") {
    return response.json("items.#.message.id") as unknown[];
  }
  return (response.json() as Page).items.map((item) => item.message.id);
}

// An exception would end the iteration without failing its check.
function isFullPage(response: Response): boolean {
  try {
    const ids = idsOf(response);
    return response.status === 200 && ids.length === PAGE_SIZE && ids.every((id) => typeof id === "string");
  } catch {
    return false;
  }
}

let turn = __VU;

export default function (): void {
  const { url, parameters } = searches[turn++ % searches.length];
  check(get(url, parameters), { "a full page": isFullPage });
}
