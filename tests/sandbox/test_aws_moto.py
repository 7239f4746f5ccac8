import sandbox.aws


def test_moto_is_tapped_and_can_be_reset(moto_aws, moto_url):
    tapped = sandbox.aws.client(moto_aws.settings["endpoint_url"])
    tapped.create_ip_set(Name="a", Scope="REGIONAL", IPAddressVersion="IPV4", Addresses=[])
    assert [found["Name"] for found in moto_aws.client().list_ip_sets(Scope="REGIONAL")["IPSets"]] == ["a"]
    assert [request.action for request in moto_aws.tap.requests] == ["CreateIPSet"]

    sandbox.aws.reset_moto(moto_url)
    assert tapped.list_ip_sets(Scope="REGIONAL")["IPSets"] == []
