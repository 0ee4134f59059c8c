//! The owner's own name for the HTTP API.

use serde_json::json;

use super::sections::{Sections, reference};
use crate::plan::Domain;

/// The logical id of the name.
pub(super) const ID: &str = "Domain";

pub(super) fn add(sections: &mut Sections, Domain { name, certificate_arn, hosted_zone_id }: &Domain) {
    let endpoint = json!({"CertificateArn": certificate_arn, "EndpointType": "REGIONAL", "SecurityPolicy": "TLS_1_2"});
    let properties = json!({"DomainName": name, "DomainNameConfigurations": [endpoint]});
    sections.add(ID, "AWS::ApiGatewayV2::DomainName", properties);
    let mapping = json!({"DomainName": reference(ID), "ApiId": reference("Api"), "Stage": reference("ApiStage")});
    sections.add("DomainMapping", "AWS::ApiGatewayV2::ApiMapping", mapping);

    let [target, zone] = ["RegionalDomainName", "RegionalHostedZoneId"].map(|it| json!({"Fn::GetAtt": [ID, it]}));
    if let Some(own_zone) = hosted_zone_id {
        let alias = json!({"DNSName": target, "HostedZoneId": zone});
        let record = json!({"HostedZoneId": own_zone, "Name": name, "Type": "A", "AliasTarget": alias});
        // So that no request comes before the name leads to the routes.
        sections.add("DomainRecord", "AWS::Route53::RecordSet", record)["DependsOn"] = "DomainMapping".into();
    }
    sections.output("DomainTarget", "What the DNS record of the domain must point at", target);
}
