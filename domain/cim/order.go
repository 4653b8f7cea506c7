package cim

import "github.com/busbar-energy/busbar/domain/permission"

// TerminationOrder returns the order that a termination stands for, with its flaw if it has one.
func TerminationOrder(body []byte, region string) permission.Order {
	in, flaw := ParseTermination(body, region)
	return permission.Order{Kind: permission.Termination, PermissionID: in.PermissionID, RegionID: in.RegionID, Flaw: flaw}
}

// RetransmissionOrder does the same for a retransmission request.
func RetransmissionOrder(body []byte) permission.Order {
	in, flaw := ParseRetransmission(body)
	return permission.Order{Kind: permission.Retransmission, PermissionID: in.PermissionID, RegionID: in.RegionID, From: in.From, To: in.To, Flaw: flaw}
}
