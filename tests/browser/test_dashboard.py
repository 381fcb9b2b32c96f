"""The dashboard in Chromium, against `flowc serve`."""

import re

from playwright.sync_api import expect

from tests.browser.servers import TOKEN

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script>&amp;'


def visit(page, server, place):
    page.goto(server.link())
    expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
    page.goto(f"{server.url}#/{place}")


def watch(page, server, id, flow, **inputs):
    server.call("runs", flow=flow, inputs=inputs, id=id)
    visit(page, server, f"runs/{id}")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def field(within, name):
    return within.get_by_label(name, exact=True)


def status(page):
    return page.locator(".heading .badge")


def inspector(page):
    return page.get_by_role("region", name="Inspector")


def step(page, name):
    return page.get_by_role("treeitem", name=re.compile(name))


def box(page, title):
    return page.locator(".box").filter(has_text=title).first


def test_a_run_outlives_its_server_and_completes_with_an_edited_call(page, server, model):
    model.respond.may_finish.clear()
    page.goto(server.link())
    page.get_by_role("link", name="Start a run").click()
    page.get_by_role("link", name="refund", exact=True).click()
    field(page, "order").fill("A17")
    field(page, "amount").fill("250")
    field(page, "Run id").fill("crash")
    field(page, "Answering as").fill("Ada")
    button(page, "Start").click()

    expect(box(page, "clerk")).to_have_attribute("data-state", "running")
    step(page, "agent, running").click()
    expect(page.locator(".streaming")).to_have_text("The parcels were crushed")

    server.kill()
    expect(page.locator(".top").get_by_role("status")).to_have_text("Reconnecting")
    model.respond.may_finish.set()
    server.start()
    expect(page.locator(".top").get_by_role("status")).to_have_text("Connected")

    question = page.get_by_role("article", name="Call pay_refund?")
    button(question, "Edit").click()
    expect(field(question, "note")).to_have_value("The parcels were crushed in transit.")
    field(question, "amount").fill("200")
    button(question, "Approve with edits").click()

    expect(status(page)).to_have_text("completed")
    button(page, "Back to the run").click()
    expect(inspector(page)).to_contain_text("Refunded 200 for A17")
    assert (server.folder / "payments.txt").read_text() == "A17 200\n"
    assert '"by":"Ada"' in server.call("runs/crash/events").text


def test_the_graph_shows_the_way_taken_opens_an_agent_and_leads_to_the_source(page, server):
    watch(page, server, "nothing", "refund", order="A17", amount=0)
    expect(status(page)).to_have_text("completed")
    expect(box(page, "pay_refund")).to_have_attribute("data-state", "idle")
    expect(page.locator('.edge[data-taken="true"]').filter(has_text="amount <= 0")).to_have_count(1)
    assert page.locator('.edge[data-taken="false"]').count() > 0

    box(page, "pay_refund").locator(".body").press("Enter")
    expect(inspector(page).locator("mark")).to_contain_text("return pay_refund(order, amount")

    folded = page.locator(".box").count()
    box(page, "clerk").locator(".fold").click()
    expect(page.locator(".box").nth(folded)).to_be_attached()
    expect(box(page, "clerk").locator(".fold")).to_be_focused()

    layer = page.locator(".surface > g")
    for key in ("+", "ArrowLeft"):
        before = layer.get_attribute("transform")
        page.locator(".surface").press(key)
        expect(layer).not_to_have_attribute("transform", before)


def test_the_inspector_shows_the_messages_that_the_model_was_sent(page, server, model):
    watch(page, server, "messages", "refund", order=HOSTILE, amount=0)
    expect(status(page)).to_have_text("completed")
    step(page, "agent, completed").locator(".twist").click()
    expect(step(page, "model, completed")).to_have_count(2)
    step(page, "model, completed").last.click()
    expect(page.locator(".box.picked")).to_contain_text("clerk")

    sent = [message["content"] for message in model.requests[-1]["messages"] if message["content"]]
    shown = inspector(page).locator(".message > .value")
    expect(shown).to_have_text([*sent, "The parcels were crushed in transit."])
    expect(inspector(page)).to_contain_text("412 in · 38 out")
    expect(inspector(page)).to_contain_text("$0.0018")
    expect(page.locator("main img, main script")).to_have_count(0)


def test_the_inbox_keeps_what_is_typed_and_shows_markup_as_text(page, server):
    server.call("runs", flow="letter", inputs={"text": HOSTILE}, id="hostile")
    visit(page, server, "inbox")
    first = page.get_by_role("article").filter(has_text="hostile")
    expect(first.locator(".value")).to_have_text(HOSTILE)
    button(first, "Reject").click()
    page.keyboard.type("Not ")

    server.call("runs", flow="letter", inputs={"text": "Dear all"}, id="early")
    second = page.get_by_role("article").filter(has_text="early")
    expect(second).to_be_visible()
    page.keyboard.insert_text(HOSTILE)
    expect(field(first, "Reason")).to_have_value(f"Not {HOSTILE}")
    button(first, "Reject").click()
    expect(first).to_have_count(0)

    button(second, "Stop early").click()
    button(second, "Stop the run").click()
    expect(second).to_have_count(0)
    page.goto(f"{server.url}#/runs/early")
    expect(status(page)).to_have_text("stopped")

    page.goto(f"{server.url}#/runs/hostile")
    expect(page.get_by_role("alert").first).to_contain_text(f"Not {HOSTILE}")
    expect(page.locator("main img, main script")).to_have_count(0)


def test_the_second_click_of_a_double_click_answers_nothing(page, server):
    watch(page, server, "twice", "letter", text="Hello")
    button(page, "Approve").dispatch_event("click", {"detail": 2})
    button(page, "Edit").click()
    field(page, "Value").fill("Goodbye")
    button(page, "Approve with edits").click()
    expect(inspector(page)).to_contain_text("Sent: Goodbye")


def test_a_stalled_run_is_flagged_with_its_reason(page, server, model):
    model.respond.may_finish.clear()
    server.call("runs", flow="refund", inputs={"order": "A17", "amount": 0}, id="slow")
    visit(page, server, "runs")
    row = page.get_by_role("row").filter(has_text="slow")
    expect(row.locator(".badge")).to_have_text(["running", "stalled"])
    expect(row).to_contain_text("note/request")
    model.respond.may_finish.set()
    expect(row.locator(".badge")).to_have_text(["completed"])


def test_the_theme_follows_the_system_until_one_is_chosen(page, server):
    light, dark = "rgb(246, 247, 249)", "rgb(15, 17, 22)"
    visit(page, server, "runs")
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_a_form_is_made_from_the_schema_and_survives_a_refusal(page, server):
    watch(page, server, "address", "address")
    field(page, "street").fill("Mill Lane")
    field(page, "Kind of floor").select_option("whole number")
    field(page, "floor").fill("9007199254740993")
    field(page, "speed").select_option("courier")
    for tag in ("glass", "gift"):
        button(page, "Add to tags").click()
        page.keyboard.type(tag)
    button(page, "Remove tags 1").click()
    field(page, "fragile").check()
    for text, complaint in (("{", "extra is not JSON"), ('{"a": "b"}', "still open")):
        field(page, "extra").fill(text)
        button(page, "Send").click()
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    field(page, "extra").fill('{"a": 1}')
    button(page, "Send").click()

    expect(inspector(page)).to_contain_text("9007199254740993")
    assert server.call("runs/address").json()["output"] == {
        "street": "Mill Lane",
        "floor": 2**53 + 1,
        "speed": "courier",
        "tags": ["gift"],
        "fragile": True,
        "extra": {"a": 1},
    }


def test_a_waiting_run_takes_a_signal_or_is_cancelled(page, server):
    watch(page, server, "weighed", "delivery")
    field(page, "Answer").fill("12")
    button(page, "Send signal").click()
    expect(status(page)).to_have_text("completed")
    assert server.call("runs/weighed").json()["output"] == 12

    watch(page, server, "unweighed", "delivery")
    button(page, "Cancel").click()
    button(page, "Cancel the run").click()
    expect(status(page)).to_have_text("cancelled")


def test_a_failed_run_is_resumed_and_then_forked_from_a_step(page, server):
    watch(page, server, "till", "till")
    expect(box(page, "open_till")).to_have_attribute("data-state", "failed")
    (server.folder / "till.txt").write_text("Open")
    button(page, "Resume").click()
    button(page, "Resume the run").click()
    expect(inspector(page)).to_contain_text("Open for 1")

    box(page, "check_parcel").click()
    button(page, "Fork from this step").click()
    page.get_by_role("textbox", name="Variables to change").fill('{"parcel": 7}')
    button(page, "Fork").click()
    expect(inspector(page)).to_contain_text("Open for 7")


def test_the_timeline_draws_only_the_rows_in_view_and_is_worked_by_keyboard(page, server):
    watch(page, server, "census", "census", parcels=1000)
    expect(step(page, "map, completed")).to_have_attribute("data-critical", "true")
    tree = page.get_by_role("tree")
    tree.press("ArrowRight")
    expect(step(page, r"\[3\]")).to_be_visible()
    tree.press("End")
    expect(step(page, r"\[999\]")).to_be_visible()
    assert page.get_by_role("treeitem").count() < 40
    tree.press("Enter")
    expect(inspector(page).locator(".subject")).to_contain_text("[999]")


def test_runs_are_filtered_and_paged(page, server):
    for number in range(51):
        server.call("runs", flow="delivery", id=f"shelf{number}#?")
    visit(page, server, "runs")
    field(page, "Flow").fill("delivery")
    field(page, "Flow").press("Enter")
    expect(page).to_have_url(re.compile("flow=delivery"))
    page.get_by_role("link", name="waiting").click()
    expect(page.locator("tbody tr")).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="shelf0#?").click()
    expect(status(page)).to_have_text("waiting")

    page.goto(f"{server.url}#/runs?flow=absent")
    expect(page.get_by_text("No runs match")).to_be_visible()
    page.goto(f"{server.url}#/runs/absent")
    expect(page.get_by_role("alert")).to_contain_text("absent")


def test_signing_in_takes_the_token_and_keeps_it_out_of_the_address(page, server):
    page.goto(server.url)
    field(page, "Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    field(page, "Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Start a run")).to_be_visible()

    page.goto(server.link())
    expect(page).to_have_url(f"{server.url}#/")
