//! `report.html` in Chromium, which `scripts/check-reports.sh` provides.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::rig::Sandbox;

/// One tab, driven over the DevTools protocol.
struct Browser {
    process: Child,
    messages: BufReader<ChildStdout>,
    session: Option<Value>,
    /// What the tab has reported since it was last asked.
    events: Vec<Value>,
}

impl Browser {
    fn start(sandbox: &Sandbox) -> Self {
        // Chromium reads the protocol from descriptor 3 and writes it to 4. Its sandbox refuses root.
        let line = "exec timeout 120 chromium --headless --no-sandbox --remote-debugging-pipe --user-data-dir=profile \
                    --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
                    3<&0 4>&1 </dev/null >/dev/null 2>&1";
        let mut command = sandbox.program("sh");
        let mut process = command.args(["-c", line]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let messages = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, messages, session: None, events: vec![] };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached = browser.call("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true }));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.messages.read_until(0, &mut message).unwrap();
        assert_eq!(message.pop(), Some(0), "Chromium is missing, or has ended");
        let message: Value = serde_json::from_slice(&message).unwrap();
        self.events.push(message.clone());
        message
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        let mut answer = std::iter::repeat_with(|| self.receive()).find(|message| message["id"] == 1).unwrap();
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }))["result"]["value"]
            .take()
    }

    /// Loads a file. Returns how many other requests it made, and what it wrote to the console.
    fn open(&mut self, page: &Path) -> (usize, Vec<Value>) {
        self.events.clear();
        let url = format!("file://{}", page.display());
        self.call("Page.navigate", json!({ "url": url }));
        while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            self.receive();
        }
        self.evaluate("0");
        let of = |methods: &'static [&str]| {
            self.events.iter().filter(|event| methods.iter().any(|method| event["method"] == *method))
        };
        let requests = of(&["Network.requestWillBeSent"]).filter(|event| event["params"]["request"]["url"] != url);
        (
            requests.count(),
            of(&["Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"]).cloned().collect(),
        )
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes, which waiting does first.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs Chromium; scripts/check-reports.sh runs it"]
fn a_report_shows_its_verdict_and_charts_without_an_error_or_a_request() {
    let sandbox = Sandbox::new();
    sandbox.run("run tiny.toml", &[]).expect(0, "verdict: pass");
    let line = format!("run tiny.toml --fault slow --baseline {}", sandbox.newest_run().display());
    let budget = "budgets.\"<script>alert(1)</script>\"={metric='messages.p50_ms', max=0.001}";
    sandbox.run(&line, &[budget]).expect(1, "verdict: fail");

    let mut browser = Browser::start(&sandbox);
    std::fs::write(sandbox.path("noisy.html"), "<img src=missing.png>").unwrap();
    let (requests, console) = browser.open(&sandbox.path("noisy.html"));
    assert!(requests == 1 && !console.is_empty(), "a request and an error would go unnoticed");

    let mut backgrounds = vec![];
    for (width, scheme) in [(1200, "light"), (360, "dark")] {
        let screen = json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        let media = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        browser.call("Emulation.setEmulatedMedia", media);
        assert_eq!(browser.open(&sandbox.newest_run().join("report.html")), (0, vec![]));
        assert_eq!(browser.evaluate("document.querySelector('h1').innerText"), "Fail");
        let reason = browser.evaluate("document.querySelector('header li').innerText");
        assert!(reason.as_str().unwrap().starts_with("<script>alert(1)</script>: messages.p50_ms is"), "{reason}");
        // Four charts for each of the two searches and one for the probe, each with both runs drawn.
        // How long a bar is depends on timings.
        let drawn = "[...document.querySelectorAll('figure')].filter(figure =>
            ['polyline.baseline, i.before', 'polyline:not(.baseline), i.colour1'].every(run =>
                [...figure.querySelectorAll(run)].some(mark => mark.getBoundingClientRect().width > 0))).length";
        assert_eq!(browser.evaluate(drawn), 9);
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true, "at {width} pixels");
        backgrounds.push(browser.evaluate("getComputedStyle(document.body).backgroundColor"));
    }
    assert_ne!(backgrounds[0], backgrounds[1]);
}
