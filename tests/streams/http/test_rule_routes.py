from support.workers import Worker


def test_rules_are_read_tried_put_and_rolled_back_and_survive_a_kill(tmp_path):
    def items(made):
        return [entry["item"] for entry in made["items"]]

    with Worker(tmp_path, settings={"lists.n": 3}) as worker:
        worker.request("POST", "/v1/catalog", [{"item": f"sku-{n}", "price": n} for n in range(9)])
        first = {"version": 1, "lists": {"n": 3}, "placements": {}, "variants": {}}
        assert worker.get("/v1/rules") == first
        second = first | {"placements": {"cheap": {"filters": ["price<1"]}}}
        wish = {"rules": second, "user": "ann", "query": {"placement": "cheap"}}
        assert items(worker.request("POST", "/v1/rules/preview", wish)[1]) == ["sku-0"]
        assert worker.request("GET", "/v1/trending?placement=cheap")[0] == 400
        assert worker.request("PUT", "/v1/rules", second) == (200, second | {"version": 2})
        for method, path, body, status, cause in [
            ("PUT", "", second, 409, "at version 2, not 1"),
            ("PUT", "", {"lists": {}}, 400, "missing required field `version`"),
            ("PUT", "", {"version": 2, "lists": {"n": 0}}, 400, "at `lists.n`"),
            ("PUT", "", {"version": 2, "lists": {"pinz": []}}, 400, "unknown field `pinz`"),
            ("POST", "/rollback", {"version": 2, "to": 7}, 400, "no version 7"),
            ("POST", "/rollback", {"version": 1, "to": 1}, 409, "at version 2"),
            ("POST", "/preview", wish | {"variant": "b"}, 400, "no variant 'b'"),
            ("GET", "/history?before=x", None, 400, "`before`"),
        ]:
            answer = worker.request(method, f"/v1/rules{path}", body)
            assert answer[0] == status and cause in answer[1]["error"], answer
        worker.kill()
        worker.start().wait_ready()
        assert items(worker.get("/v1/trending?placement=cheap")) == ["sku-0"]
        assert worker.request("POST", "/v1/rules/rollback", {"version": 2, "to": 1})[1] == first | {
            "version": 3
        }
        history = worker.get("/v1/rules/history")["versions"]
        assert [(one["version"], one["source"]) for one in history] == [
            (3, "rollback"),
            (2, "put"),
            (1, "settings"),
        ]
