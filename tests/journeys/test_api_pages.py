from playwright.sync_api import expect

from tests.support.site import serious_accessibility_faults


def test_a_token_is_made_and_tried_in_the_reference(site_without_models, new_page):
    site = site_without_models
    page, addresses = new_page(), []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(site.first_link)
    page.locator("summary", has_text="admin").click()
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("Name").fill("cluster")
    page.get_by_role("button", name="Make the token").click()
    token = page.get_by_label("New token", exact=True).input_value()
    assert not serious_accessibility_faults(page)

    page.get_by_role("link", name="API reference").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(token)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux .btn-done").click()
    page.get_by_text("Check token").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"token": "cluster"')
    assert all(address.startswith(site.address) for address in addresses)
